"""Times C-Vise, C-Reduce and Shrink Ray on the crash and hang cases."""
