"""The panel of a gray-level model."""
