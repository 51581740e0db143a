"""Connections, and the clients that talk to chat and embedding models."""
