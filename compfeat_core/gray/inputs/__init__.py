"""What the models learn from: sampled windows and tracks, whitened patches and wavelet bands."""
