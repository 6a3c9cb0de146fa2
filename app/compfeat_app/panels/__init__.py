"""One view for each step. Panels read the state and ask it for changes; they never reach into each other."""
