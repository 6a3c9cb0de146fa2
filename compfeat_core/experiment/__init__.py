"""Settings to stages to results, and the file that keeps them."""
