"""The panel of finding by example."""
