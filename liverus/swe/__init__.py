"""Shear wave elastography: screen, stiffness map, quality, regions, exam. Arrays are (row, column)."""
