"""The memory drawer. Each tab is a value that is read in a thread, and drawn when it differs from the last."""
