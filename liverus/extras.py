"""Optional packages, imported at first use."""

import importlib
import importlib.util
from typing import Any

from liverus.errors import LiverusError

# Import name: (name for pip, our extra).
PACKAGES = {
    "torch": ("torch", "learn"),
    "sklearn": ("scikit-learn", "learn"),
    "matplotlib": ("matplotlib", "plots"),
    "h5py": ("h5py", "formats"),
    "openpyxl": ("openpyxl", "formats"),
    "lzallright": ("lzallright", "formats"),
    "pylibjpeg": ("pylibjpeg", "formats"),
    "libjpeg": ("pylibjpeg-libjpeg", "formats"),
    "openjpeg": ("pylibjpeg-openjpeg", "formats"),
}


class MissingExtra(LiverusError):
    """An optional package is not installed. `package` is its name for pip."""

    def __init__(self, message: str, package: str = "") -> None:
        super().__init__(message)
        self.package = package


def available(module: str) -> bool:
    return importlib.util.find_spec(module.partition(".")[0]) is not None


def require(module: str, purpose: str) -> Any:
    """Import `module`, or say that `purpose` ("Reading xlsx sheets") needs it and how to get it."""
    package, extra = PACKAGES[module.partition(".")[0]]
    if not available(module):
        raise MissingExtra(
            f"{purpose} needs {package}: run 'pip install {package}', "
            f"or install liverus with its '{extra}' extra.",
            package,
        )
    return importlib.import_module(module)
