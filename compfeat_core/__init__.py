"""Compositional feature detectors and gray-level models of images."""
