"""Beamformed RF with known truth. It shares no code with the estimators that it tests."""
