"""What passes share: how to state an edit, and questions about the code."""
