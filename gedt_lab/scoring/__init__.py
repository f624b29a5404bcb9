"""Targets, bitsets, metrics and the marginal likelihood, for every kind of model."""
