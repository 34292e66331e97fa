"""Liver stiffness and quantitative ultrasound. A research tool, not a medical device."""

__version__ = "0.1.0"
