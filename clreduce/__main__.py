"""`python -m clreduce`."""

from clreduce.cli import main

main()
