"""The gray-level models of Williams (2018)."""
