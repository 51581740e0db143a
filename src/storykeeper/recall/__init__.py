"""Finding the past: the index, queries, ranking, excerpts and lore."""
