"""Every place where something occurs: as boxes, as crops of the originals, and as counts."""
