"""Noticing corrections in what the user types. A false save is worse than a miss."""
