"""Whether a dropped file is ours to read. Slicer asks about every file, so this imports no reader."""

from pathlib import Path

PATTERNS = "*.rf *.tar *.raw *.lzo *.bin *.mat *.npy *.npz *.h5 *.hdf5 *.mha *.mhd *.nrrd *.nhdr"
# Slicer's own readers give up to 0.6. Below theirs, RF remains a choice in the Add Data dialog.
LIKELY, POSSIBLE = 0.8, 0.3
OWN_ENDINGS = (".rf", ".tar", "_rf.raw", "_iq.raw", ".lzo", ".bin", ".npy", ".npz")
HEAD_BYTES = 4096


def confidence(path: Path) -> float:
    name = path.name.lower()
    if not path.is_file() or f"*{Path(name).suffix}" not in PATTERNS.split():
        return 0.0
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    # ITK's transforms are .mat files too, but of a version without this header.
    marked = head.startswith(b"MATLAB") or b"UltrasoundImageType = RF_" in head
    return LIKELY if marked or name.endswith(OWN_ENDINGS) else POSSIBLE
