"""Asking the model for a reply: who speaks, the stream, and what is kept of the request."""
