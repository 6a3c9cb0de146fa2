"""The open experiment: its state, undo, files and background work. Nothing here lays out a widget."""
