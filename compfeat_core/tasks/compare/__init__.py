"""Which compositions tell groups of images apart."""
