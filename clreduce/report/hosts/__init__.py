"""The programs that show a failure without clreduce."""
