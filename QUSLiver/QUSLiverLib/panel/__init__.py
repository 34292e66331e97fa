"""The panel: widgets that show the logic and call it."""
