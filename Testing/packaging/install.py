"""Installs a package as Install from file does, with settings and an extensions folder of its own."""

import json
import sys
from pathlib import Path

import qt
import slicer

package, folder = sys.argv[1], Path(sys.argv[2])
settings = qt.QSettings(str(folder / "settings.ini"), qt.QSettings.IniFormat)
(folder / "extensions").mkdir()
settings.setValue("Extensions/InstallPath", str(folder / "extensions"))
settings.sync()
manager = slicer.app.extensionsManagerModel()
manager.interactive, manager.extensionsSettingsFilePath = False, settings.fileName()
manager.installExtension(package, False)
assert manager.isExtensionInstalled("SWEAssist") and not manager.isExtensionInstalled("PyTorch")
settings.sync()
paths = settings.value("Modules/AdditionalPaths")
paths = [slicer.app.toSlicerHomeAbsolutePath(path) for path in ([paths] if isinstance(paths, str) else paths)]
(folder / "module-paths.json").write_text(json.dumps(paths), "utf-8")
