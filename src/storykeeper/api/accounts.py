"""`keeper.accounts`: the people who share a server, each with a store of their own, and their tokens."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, NotAllowed, NotFound
from storykeeper.store import accounts
from storykeeper.store.accounts import Account, Token
from storykeeper.store.database import Database, Db
from storykeeper.story.ids import new_id
from storykeeper.story.text import clean_name, fold

TOKEN_PREFIX = "storykeeper_"  # so that a token, even a revoked one, is never taken for a provider's key


def digest(token: str) -> str:
    """A token is 256 random bits, so a quick hash is as safe as a slow one."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def id_of(db: Db, name: str) -> str:
    if (account_id := accounts.named(db, fold(clean_name(name)))) is None:
        raise NotFound(f"There is no account {name}. `storykeeper accounts` lists them.")
    return account_id


@dataclass(frozen=True, slots=True)
class Accounts:
    _engine: Engine

    def all(self) -> list[Account]:
        with self._listed_in.read() as db:
            return accounts.every(db)

    def add(self, name: str) -> str:
        """Make an account, and give its first token. From then on, the server asks every caller for one."""
        if not re.fullmatch(r"[\w.@+-]{1,100}", name := fold(name)):
            raise InvalidInput("An account's name may have 100 letters, digits and the signs . @ + - _")
        with self._listed_in.write() as db:
            if accounts.named(db, name):
                raise InvalidInput(f"There is already an account {name}.")
            accounts.add(db, account_id := new_id(), name)
            return _issue(db, account_id, "")

    def new_token(self, name: str, label: str = "") -> str:
        """Only a hash is stored, so a token cannot be shown again."""
        with self._listed_in.write() as db:
            return _issue(db, id_of(db, name), label and clean_name(label))

    def revoke(self, name: str, token_id: str | None = None) -> int:
        """End one of an account's tokens, or all of them, and give how many. Its stories stay."""
        with self._listed_in.write() as db:
            if not (ended := accounts.remove_tokens(db, id_of(db, name), token_id)) and token_id is not None:
                raise NotFound(f"{name} has no token with that id. `storykeeper accounts` lists them.")
            return ended

    def remove(self, name: str) -> None:
        """Erase an account with all that it holds."""
        self.revoke(name)
        with self._listed_in.read() as db:
            account_id = id_of(db, name)
        self._engine.home.storage.destroy(
            account_id
        )  # first, so that a failure leaves it listed, to try again
        with self._listed_in.erase() as db:
            accounts.remove(db, account_id)

    @property
    def _listed_in(self) -> Database:
        if self._engine.guest:
            raise NotAllowed("Only the server's operator manages accounts.")
        return self._engine.home.main


def _issue(db: Db, account_id: str, label: str) -> str:
    token_id = secrets.token_hex(4)
    token = f"{TOKEN_PREFIX}{token_id}_{secrets.token_urlsafe(32)}"
    accounts.add_token(db, account_id, Token(token_id, label, datetime.now(UTC)), digest(token))
    return token
