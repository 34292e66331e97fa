"""The files that the extension needs at run time."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = ("liverus", "SWEAssist", "QUSLiver", "Scripts")


def runtime_files(root):
    """Everything in those folders, whatever its kind, but for build rules and caches."""
    paths = (
        path.relative_to(root) for name in FOLDERS for path in (root / name).rglob("*") if path.is_file()
    )
    return {
        path.as_posix()
        for path in paths
        if path.name != "CMakeLists.txt"
        and not any(part.startswith((".", "__pycache__")) for part in path.parts)
    }
