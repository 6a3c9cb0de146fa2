"""The panel of restoring."""
