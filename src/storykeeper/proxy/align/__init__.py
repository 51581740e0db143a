"""Lining turns up with stored messages, to see what has changed. Nothing here touches the store."""
