"""Which lorebook entries a turn calls up."""
