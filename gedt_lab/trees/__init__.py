"""The decision tree language: parsing, scoring, prediction, rules and explanations."""

from gedt_lab.trees.tree import Tree

__all__ = ["Tree"]
