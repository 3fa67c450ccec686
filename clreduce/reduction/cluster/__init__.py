"""Has candidates tested on a Dask cluster."""
