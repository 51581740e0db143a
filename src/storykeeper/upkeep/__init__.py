"""Planning and running the features' jobs, and saying what is wrong."""
