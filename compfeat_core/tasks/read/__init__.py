"""Parts learned off the grid: strokes, letters and words."""
