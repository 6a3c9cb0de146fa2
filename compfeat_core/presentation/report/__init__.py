"""One PDF that documents a run."""
