"""Ids for chats, stories and characters: short enough to type, and unique across machines."""

import secrets


def new_id() -> str:
    return secrets.token_hex(6)
