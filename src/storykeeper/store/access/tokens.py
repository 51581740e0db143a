"""Naming accounts, and issuing and revoking their tokens. Only a token's hash is stored."""

import hashlib
import re
import secrets
from datetime import UTC, datetime

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.store import accounts
from storykeeper.store.accounts import Token
from storykeeper.store.database import Db
from storykeeper.story.ids import new_id
from storykeeper.story.text import clean_name, fold

TOKEN_PREFIX = "storykeeper_"  # so that a token, even a revoked one, is never taken for a provider's key


def is_account_token(text: str) -> bool:
    """Return whether a text has the form of an account's token. It may still be unknown or revoked."""
    return text.startswith(TOKEN_PREFIX)


def digest(token: str) -> str:
    """Hash a token. It is 256 random bits, so a quick hash is as safe as a slow one."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def find_account(db: Db, name: str) -> str:
    """Return the id of the account with this name."""
    if (account_id := accounts.named(db, fold(clean_name(name)))) is None:
        raise NotFound(f"There is no account {name}. `storykeeper accounts` lists them.")
    return account_id


def add_account(db: Db, name: str) -> str:
    """Make an account, and return its first token."""
    if not re.fullmatch(r"[\w.@+-]{1,100}", name := fold(name)):
        raise InvalidInput("An account's name may have 100 letters, digits and the signs . @ + - _")
    if accounts.named(db, name):
        raise InvalidInput(f"There is already an account {name}.")
    accounts.add(db, account_id := new_id(), name)
    return issue(db, account_id)


def issue(db: Db, account_id: str, label: str = "") -> str:
    """Give an account another token, and return it."""
    token_id = secrets.token_hex(4)
    token = f"{TOKEN_PREFIX}{token_id}_{secrets.token_urlsafe(32)}"
    listed = Token(token_id, label and clean_name(label), datetime.now(UTC))
    accounts.add_token(db, account_id, listed, digest(token))
    return token


def revoke(db: Db, name: str, token_id: str | None) -> int:
    """End one of an account's tokens, or all of them, and return how many."""
    if not (ended := accounts.remove_tokens(db, find_account(db, name), token_id)) and token_id is not None:
        raise NotFound(f"{name} has no token with that id. `storykeeper accounts` lists them.")
    return ended
