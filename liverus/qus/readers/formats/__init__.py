"""One module a format; adding a module adds the format.

Each has `recognises(path, head) -> bool`, where `head` is the file's first bytes, and
`read(path, hints) -> Recording`. It may have `companions(path) -> list[Path]`, and `LAST_RESORT = True` if
the format has no magic number, so that the others are asked first.
"""
