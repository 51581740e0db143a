"""`keeper.proxy`: everything that the proxy does to a request, short of sending it.

A request is read, followed (lined up with its chat and stored), filtered for its reader, and given memory.
Any step but the filtering may fail, and the request then goes on without what that step would have added.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from storykeeper.engine import Engine
from storykeeper.errors import Error, StorageError
from storykeeper.history.loaded import LoadedStory
from storykeeper.models.connections import Endpoint
from storykeeper.prompt.instructions import Voice
from storykeeper.proxy import failures
from storykeeper.proxy.filter.readers import Readers
from storykeeper.proxy.filter.withholding import quoted_secrets, withhold
from storykeeper.proxy.ingest import following, obeying, recognising
from storykeeper.proxy.ingest.following import Followed
from storykeeper.proxy.inject import placing
from storykeeper.proxy.inject.context_windows import KnownWindows
from storykeeper.proxy.inject.fitting import FilteredRequest
from storykeeper.proxy.read import markup
from storykeeper.proxy.read.reading import Reading, RequestKind, read
from storykeeper.proxy.read.wire import Json
from storykeeper.proxy.relayed import Relayed, RequestMemory
from storykeeper.replies import loading
from storykeeper.store import chats
from storykeeper.story.link import Trouble
from storykeeper.story.settings import Settings
from storykeeper.story.text import clean_name

Upstream = Endpoint
ListModels = Callable[[Endpoint], bytes]

_WORTH_A_MODEL_LIST = 500  # tokens; a shorter request is not held up for one


class Proxy:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.windows = KnownWindows()
        self.failure = ""
        """Why the latest request went without its memory, if it did."""

    def upstream(self, key: str = "", name: str = "") -> Endpoint:
        """Where requests go. `key` is the caller's own, for a connection that has none."""
        settings = Settings()
        with suppress(StorageError), self._engine.database.read() as db:
            named = recognising.called(db, clean_name(name)) if name else []
            settings = chats.load(db, named[0]).settings if named else settings
        return self._engine.routes().upstream(settings, key)

    def relay(
        self, body: Json, *, name: str = "", key: str = "", list_models: ListModels | None = None
    ) -> Relayed:
        """Make a request ready to send on. It raises only if a secret could otherwise be given away.

        `list_models` fetches a provider's model list, for a model whose context window is not known.
        """
        sent = body.get("messages")
        sent = sent if isinstance(sent, list) and all(isinstance(each, dict) for each in sent) else []
        marker = markup.marked(sent)
        name = name or marker.get("chat", "")
        relayed = Relayed(self._engine, self.windows, self._note_trouble, body, self.upstream(key, name))
        if clean := markup.stripped(sent):
            relayed.body = body | {"messages": clean}
        if clean and "synced" in marker:
            relayed.body = body | {"messages": self._without_quoted_secrets(clean, marker)}
        elif clean:
            reading = read(clean, marker, streamed=body.get("stream") is True)
            try:
                followed = following.follow(self._engine, reading, clean_name(name) if name else "")
                self._obey(relayed, followed, markup.answerers(sent))
                if not relayed.is_answered:
                    self._rewrite(relayed, followed, key, list_models)
            except Error as error:
                self.failure = str(error)
                raise
        if not relayed.body.get("model") and relayed.upstream.connection.model:
            relayed.body = relayed.body | {"model": relayed.upstream.connection.model}
        if relayed.is_play:
            self.failure = relayed.problem
        return relayed

    def _without_quoted_secrets(self, sent: list[Json], marker: dict[str, str]) -> list[Json]:
        """A front end that syncs has stored its chat, filtered its history and added memory. The rest may quote."""
        try:
            chronicle = self._engine.load_story(marker["synced"], patient=False).chronicle
        except Error as error:
            failures.logged(error)
            return sent
        kinds: dict[str, RequestKind] = {"impersonate": "impersonate", "utility": "utility"}
        reading = Reading.of_known_turns(kinds.get(marker.get("type", ""), "reply"), marker.get("char", ""))
        cuts = quoted_secrets(sent, chronicle, Readers.of(chronicle.chat, reading))
        return [each for each in placing.without(sent, cuts, frozenset(cuts)) if each]

    def _note_trouble(self, trouble: Trouble | None) -> None:
        self.failure = str(trouble or "")

    def _obey(self, relayed: Relayed, followed: Followed, answerers: set[str]) -> None:
        relayed.chat_id, relayed.trouble = followed.chat_id or followed.reported_in, followed.trouble
        relayed.is_stored, relayed.is_play = followed.ingested is not None, followed.is_play
        relayed.is_continuation = followed.reading.unfinished
        if followed.is_play and obeying.is_only_a_command(followed, answerers):
            relayed.is_answered, relayed.body = True, relayed.body | {"messages": []}
        relayed.remarks = [
            *followed.remarks,
            *obeying.obey(self._engine, followed, is_answered=relayed.is_answered),
        ]

    def _rewrite(
        self, relayed: Relayed, followed: Followed, key: str, list_models: ListModels | None
    ) -> None:
        """Take the request's secrets out, and put its memory in."""
        try:
            loaded = self._load_story(followed)
        except Exception as error:
            relayed.trouble = failures.logged(error)
            failures.refuse_if_secretive(self._engine, followed.chat_id, followed.reading, error)
            loaded, followed = None, replace(following.unread(followed.reading), error=followed.error)
        chat = loaded.transcript.chat if loaded and followed.ingested else followed.match.chat
        if loaded:
            relayed.upstream = self._engine.routes().upstream(chat.settings, key)
        readers = Readers.of(chat, followed.reading)
        withheld = withhold(
            self._engine,
            relayed.body["messages"],
            followed,
            readers,
            loaded.chronicle if loaded else None,
            loaded.ledger.standing().withdrawn_wordings if loaded else (),
        )
        link = chat.link if followed.ingested and chat.link else followed.match.link
        request = FilteredRequest(
            relayed.body, followed, withheld, link, relayed.upstream.connection.needs_strict_roles
        )
        relayed.body = relayed.body | {"messages": request.arranged(request.kept())}
        relayed.reader_id = readers.members[0].id if len(readers.members) == 1 else ""
        relayed.audience = withheld.reply_audience

        if loaded and followed.may_have_memory:
            try:
                self._remember(relayed, request, loaded, readers, list_models)
            except Exception as error:
                relayed.trouble = failures.logged(error)

    def _load_story(self, followed: Followed) -> LoadedStory | None:
        chat_id, reading = followed.chat_id, followed.reading
        if chat_id is None:
            return None
        if followed.ingested:
            # A reply that is to be continued may be stored already. A preset's first words for one never are.
            is_stored = reading.unfinished and not followed.match.unfinished
            continued = followed.numbers.get(len(followed.match.turns) - 1) if is_stored else None
            return loading.load_for_reply(self._engine, chat_id, before=continued, unfinished=True)
        # Nothing was stored, so the chat may still hold turns that the player has taken back.
        newest = max(followed.match.alignment.numbers.values(), default=None)
        before = None if reading.kind == "utility" or newest is None else newest + 1
        return self._engine.load_story(chat_id, before=before, patient=False)

    def _remember(
        self,
        relayed: Relayed,
        request: FilteredRequest,
        loaded: LoadedStory,
        readers: Readers,
        list_models: ListModels | None,
    ) -> None:
        upstream, chat = relayed.upstream, loaded.transcript.chat
        configured = upstream.connection.context_window
        is_unknown = not (configured or self.windows.has_list(upstream.url))
        if list_models and is_unknown and request.size(request.body["messages"]) >= _WORTH_A_MODEL_LIST:
            self.windows.learn_list(upstream.url, list_models(upstream))
        window = self.windows.window(upstream.url, relayed.model, configured)
        # Someone who could not be stored has nothing to remember.
        if cast := [member for member in chat.members if member in readers.members]:
            relayed.use(RequestMemory(request, loaded, Voice(chat, cast), window))
