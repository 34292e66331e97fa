"""Runs both self-tests, and checks that all of the extension's code came from where it was installed."""

import importlib
import sys
from pathlib import Path

import slicer

assert not hasattr(slicer.modules, "pytorchutils")
for module in ("SWEAssist", "QUSLiver"):
    slicer.util.selectModule(module)
    getattr(importlib.import_module(module), f"{module}Test")().runTest()
ours = [one for name, one in sys.modules.items() if name.startswith(("liverus", "SWEAssist", "QUSLiver"))]
assert all(Path(one.__file__).is_relative_to(sys.argv[1]) for one in ours)
assert not {"torch", "sklearn"} & sys.modules.keys()
print(f"Both modules ran from {len(ours)} installed files.")
