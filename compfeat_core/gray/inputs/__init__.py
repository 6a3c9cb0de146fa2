"""What the models learn from: sampled windows, whitened patches and wavelet bands."""
