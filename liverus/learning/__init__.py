"""Classifiers, their evaluation and their files."""
