"""`keeper.accounts`: the people who share a server, each with a store of their own, and their tokens."""

from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.errors import NotAllowed
from storykeeper.store import accounts
from storykeeper.store.access import tokens
from storykeeper.store.accounts import Account
from storykeeper.store.database import Database


@dataclass(frozen=True, slots=True)
class Accounts:
    """The accounts of a shared server. Only its operator may use these."""

    _engine: Engine

    def all(self) -> list[Account]:
        """Return every account, with the ids and labels of its tokens."""
        with self._listed_in.read() as db:
            return accounts.every(db)

    def add(self, name: str) -> str:
        """Make an account, and return its first token. From then on, the server asks every caller for one."""
        with self._listed_in.write() as db:
            return tokens.add_account(db, name)

    def new_token(self, name: str, label: str = "") -> str:
        """Give an account another token, and return it. Only its hash is stored, so it is shown only once."""
        with self._listed_in.write() as db:
            return tokens.issue(db, tokens.find_account(db, name), label)

    def revoke(self, name: str, token_id: str | None = None) -> int:
        """End one of an account's tokens, or all of them, and return how many. Its stories stay."""
        with self._listed_in.write() as db:
            return tokens.revoke(db, name, token_id)

    def remove(self, name: str) -> None:
        """Erase an account with all that it holds."""
        self.revoke(name)
        with self._listed_in.read() as db:
            account_id = tokens.find_account(db, name)
        self._engine.home.storage.destroy(account_id)  # first, so that a failure leaves it listed
        with self._listed_in.erase() as db:
            accounts.remove(db, account_id)

    @property
    def _listed_in(self) -> Database:
        if self._engine.guest:
            raise NotAllowed("Only the server's operator manages accounts.")
        return self._engine.home.main
