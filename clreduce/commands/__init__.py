"""One short function for each command, which reads as its list of stages."""
