"""How work is run: jobs and threads, Numba, memory, a Dask cluster, and writing a file whole."""
