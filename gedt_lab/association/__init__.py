"""Statistical tests of findings, and the verdict on a fitted model."""
