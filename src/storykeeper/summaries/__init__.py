"""Summaries: which should exist, how they are written and merged, and who may read them."""
