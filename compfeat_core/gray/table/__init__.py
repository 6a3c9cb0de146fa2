"""The models of patches on one footing: held-out bits, and denoising."""
