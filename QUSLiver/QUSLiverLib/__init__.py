"""QUSLiver's logic and panel. Importing this makes the `liverus` that came with it importable."""

import sys
from pathlib import Path

# Beside this package when installed, and one folder further up in a checkout.
_HOME = next(
    str(folder) for folder in Path(__file__).resolve().parents if (folder / "liverus" / "qus").is_dir()
)
if sys.path[0] != _HOME:
    sys.path.insert(0, _HOME)
