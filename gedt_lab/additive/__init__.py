"""Additive models: a baseline plus one small tree for each covariate and finding."""

from gedt_lab.additive.model import AdditiveModel

__all__ = ["AdditiveModel"]
