"""The scan over variable sets, and the guided search that uses it."""
