"""Telling a request's turns from the front end's own prompts. Nothing here touches the store."""
