"""Browser sessions: a random secret stands in for a token, so that signing out can end it."""

import hmac
import secrets
import time
from dataclasses import dataclass

from storykeeper.store import accounts, sessions
from storykeeper.store.access.tokens import TOKEN_PREFIX, digest
from storykeeper.store.database import OPERATOR, Database

SESSION_SECONDS = 30 * 86_400
SESSIONS_PER_TOKEN = 20
_SECRET_PREFIX = f"{TOKEN_PREFIX}session_"  # so that the proxy never takes one for a provider's key


@dataclass(frozen=True, slots=True)
class Sessions:
    """The sessions of every server that shares the operator's store. Only a secret's hash is stored."""

    _database: Database

    def start(self, token: str, *, is_operators: bool, replacing: str = "") -> str | None:
        """Start a session and return its secret, or `None` if an account's token is unknown.

        The caller checks the operator's token. `replacing` is the secret of a session to end.
        """
        secret, now = _SECRET_PREFIX + secrets.token_urlsafe(32), time.time()
        token_digest, proof = (None, _proof(secret, token)) if is_operators else (digest(token), None)
        with self._database.write() as db:
            if token_digest and not accounts.holder(db, token_digest):
                return None
            sessions.remove(db, digest(replacing))
            sessions.remove_expired(db, now)
            sessions.keep_newest(db, token_digest, SESSIONS_PER_TOKEN - 1)
            sessions.add(db, digest(secret), token_digest, proof, now + SESSION_SECONDS)
        return secret

    def account_of(self, secret: str, operators_token: str) -> str | None:
        """Return the id of the account that a session opens, `OPERATOR`, or `None` if it has ended."""
        if not secret.startswith(_SECRET_PREFIX):
            return None
        with self._database.read() as db:
            holder = sessions.holder(db, digest(secret), time.time())
        if holder is None:
            return None
        if holder.operator_proof is None:
            return holder.account_id
        is_current = hmac.compare_digest(holder.operator_proof, _proof(secret, operators_token))
        return OPERATOR if is_current else None

    def end(self, secret: str) -> None:
        """End a session. Anyone may ask, so only a secret that is listed takes the write lock."""
        with self._database.read() as db:
            if not sessions.holder(db, digest(secret), time.time()):
                return
        with self._database.write() as db:
            sessions.remove(db, digest(secret))


def _proof(secret: str, token: str) -> str:
    """Tie a session to the operator's token. Without the secret, no guess at the token can be checked."""
    return hmac.new(secret.encode(errors="replace"), token.encode(errors="replace"), "sha256").hexdigest()
