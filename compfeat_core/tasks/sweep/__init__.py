"""Learning again under other settings or from resampled images, to see which compositions are stable."""
