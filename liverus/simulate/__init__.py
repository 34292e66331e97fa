"""Screens and RF with known truth. Nothing here shares code with the estimators."""
