"""Arguments and data as users write them, in `--arg` and in `case.toml`."""
