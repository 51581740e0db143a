"""Plain types and pure functions: what a story is, and who may know what."""
