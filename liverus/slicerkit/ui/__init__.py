"""The parts that both panels are built from. They need the Slicer application."""
