"""Layers that hide each other."""
