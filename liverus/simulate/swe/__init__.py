"""Elastography screens with known truth. Nothing here is shared with the code that measures them."""
