"""Where work runs: this process, worker processes or a Dask cluster."""
