"""Adaptation to rows of several columns together: a stack of Gaussian mixtures."""
