"""The panel of the images."""
