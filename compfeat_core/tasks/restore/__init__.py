"""Removing noise from a picture, and filling in its missing pixels."""
