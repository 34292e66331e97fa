"""What both Slicer modules share. Only `ui` imports qt, so the rest also runs on slicer-core."""
