"""The code that loads an OpenCL driver. It runs only in child processes."""
