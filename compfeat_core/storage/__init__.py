"""The .compfeat file, and the upgrade from each older format."""
