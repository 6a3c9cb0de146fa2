"""The panel of the classes."""
