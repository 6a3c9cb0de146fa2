"""Patches and their mixture, as sheets."""
