"""Gaussian mixtures through (x, density) pairs, which both ends fit."""
