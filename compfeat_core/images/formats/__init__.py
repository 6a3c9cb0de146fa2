"""One module to each decoding library. Each offers its files as a `Document`."""
