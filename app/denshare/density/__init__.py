"""The one kind of model: Gaussian terms, warped column by column and folded back at the bounds."""

from denshare.density.folding import Box
from denshare.density.mixture import Density, Part
from denshare.density.terms import Floats, Indices, Terms
from denshare.density.warp import Warp

__all__ = ["Box", "Density", "Floats", "Indices", "Part", "Terms", "Warp"]
