"""The panel of the features."""
