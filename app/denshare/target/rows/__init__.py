"""Adaptation to raw rows."""
