"""The output folder: the one place that writes it, and the formats that it stores."""
