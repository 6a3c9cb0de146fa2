"""Learn letters, strokes and words with no labels, by k-means on Fourier descriptors, and find them on pages."""
