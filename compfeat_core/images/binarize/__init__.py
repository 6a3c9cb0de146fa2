"""From gray values to black and white, or to three levels. `thresholds` chooses the method."""
