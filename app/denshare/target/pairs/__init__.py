"""Adaptation to (x, density) pairs."""
