"""The panels of the patches and of EM."""
