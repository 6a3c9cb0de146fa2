"""From a scan to lines of pieces of ink, and to every run of pieces that might be a letter."""
