"""Lists the edits worth trying on a case. A pass runs nothing."""
