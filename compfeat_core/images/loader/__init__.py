"""From paths to a corpus: `sources` lists the files, `traversal` reads them, and `load` gathers the images."""
