"""Classifying images from a few labels, and showing why."""
