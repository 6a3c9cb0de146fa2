"""The hierarchy as a normalized probability model."""
