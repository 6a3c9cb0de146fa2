"""Working on a Dask cluster, which is imported on use."""
