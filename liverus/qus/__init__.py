"""Quantitative ultrasound from RF data."""
