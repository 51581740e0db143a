"""Corrections and preferences: noticing them, deciding which hold, and marking what they outdate."""
