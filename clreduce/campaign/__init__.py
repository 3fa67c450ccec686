"""Many inputs: finds each one's failure, groups them, and reduces what is distinct."""
