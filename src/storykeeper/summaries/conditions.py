"""`{{#if char == "Kaito"}}…{{/if}}`: how the user says who may read a piece of a summary.

It is parsed here, once, into parts with audiences. Nothing further in ever reads a condition.
"""

import operator
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from storykeeper.errors import InvalidInput
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Audience
from storykeeper.story.summaries import Part
from storykeeper.story.text import fold

MAX_NESTING = 32

_TAG = re.compile(r"\{\{\s*((?a:#if|else\s+if|else|/if)\b)([^{}]*)\}\}", re.IGNORECASE)
_TOKEN = re.compile(
    r"""\s*(?:(?P<quoted>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|“[^”]*”|‘[^’]*’)
    |(?P<symbol>\|\||&&|[()]|[=!<>]=|[=<>]|(?:is\s+not|not\s+contains|not\s+includes|is|contains|includes)\b)
    |(?P<word>[^\s()=!<>|&"'“‘]+))""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")
_FALSE = ("", "false", "0", "no", "off", "null", "undefined")
_ORDERS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
_EQUALS, _HOLDS = ("==", "=", "is"), ("contains", "includes")
_NEGATED = {"!=": "==", "is not": "==", "not contains": "contains", "not includes": "contains"}
_CHARACTER = ("char", "character")
_STRANGER = "\0"  # stands for whoever joins later


@dataclass(frozen=True, slots=True)
class _ConditionToken:
    kind: str
    text: str


def parts_of(text: str, chat: ChatInfo, *, strict: bool = True) -> tuple[Part, ...]:
    """With `strict`, a name that is nobody's is an error: a typo must not leave a secret in the open."""
    everyone = frozenset([_STRANGER, *(member.id for member in chat.members)])
    found: list[tuple[str, frozenset[str]]] = []
    for piece, readers in _pieces(text, everyone, lambda condition: _satisfying(condition, chat, strict)):
        if found and (readers == found[-1][1] or not piece.strip()):
            found[-1] = found[-1][0] + piece, found[-1][1]
        elif piece.strip():
            found.append((piece, readers))
    return tuple(
        Part(
            new_id(),
            piece,
            audience=Audience(everyone - who) if _STRANGER in who else Audience(whisper_to=who),
        )
        for piece, who in found
    )


def only_for(text: str, ids: Collection[str], chat: ChatInfo) -> str:
    """A text inside the condition that gives it to these characters."""
    names = [fold(member.name) for member in chat.members]
    called = (m.name if names.count(fold(m.name)) == 1 else m.id for m in chat.characters if m.id in ids)
    quoted = " || ".join('"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"' for name in called)
    return f"{{{{#if {f'char == {quoted}' if quoted else 'false'}}}}}{text}{{{{/if}}}}"


def without_conditions(text: str) -> str:
    """A model's or a character's text, made unable to pass for a condition when the user edits it."""
    return _TAG.sub(lambda tag: f"({tag[1]}{tag[2]})", text)


def _pieces(
    text: str, everyone: frozenset[str], satisfying: Callable[[str], frozenset[str]]
) -> Iterator[tuple[str, frozenset[str]]]:
    readers, reached = everyone, 0
    # For each open block: who reads what is around it, and who has yet to match one of its branches.
    blocks: list[tuple[frozenset[str], frozenset[str]]] = []
    for tag in _TAG.finditer(text):
        yield _plain(text[reached : tag.start()]), readers
        reached, word = tag.end(), tag[1].lower()
        if word == "#if":
            blocks.append((readers, readers))
        if not 0 < len(blocks) <= MAX_NESTING:
            raise InvalidInput(
                f"{tag[0]} is nested too deeply." if blocks else f"{tag[0]} has no {{{{#if}}}} before it."
            )
        around, unmatched = blocks.pop()
        if word == "/if":
            readers = around
        else:
            readers = unmatched if word == "else" else unmatched & satisfying(tag[2])
            blocks.append((around, unmatched - readers))
    if blocks:
        raise InvalidInput("An {{#if}} has no {{/if}} after it.")
    yield _plain(text[reached:]), readers


def _plain(text: str) -> str:
    if broken := re.search(r"\{\{?\s*#\s*if\b.{0,30}", text, re.IGNORECASE):
        raise InvalidInput(f'Cannot read the condition {broken[0]}. Write it as {{{{#if char == "Name"}}}}.')
    return text


def _satisfying(condition: str, chat: ChatInfo, strict: bool) -> frozenset[str]:
    tokens, reached = [], 0
    while token := _TOKEN.match(condition, reached):
        kind, reached = token.lastgroup or "", token.end()
        text = re.sub(r"\\(.)", r"\1", token[kind][1:-1]) if kind == "quoted" else token[kind]
        tokens.append(_ConditionToken(kind, " ".join(fold(text).split())))
    if condition[reached:].strip():
        raise _unreadable(condition)
    readers: dict[str, Member | None] = {_STRANGER: None} | {member.id: member for member in chat.members}
    return frozenset(
        key for key, who in readers.items() if _Condition(condition, tokens, chat, who, strict).holds()
    )


def _unreadable(condition: str) -> InvalidInput:
    return InvalidInput(f'Cannot read the condition {condition.strip()[:80]}. Write it as char == "Name".')


class _Condition:
    """One condition, judged for one reader."""

    def __init__(
        self,
        text: str,
        tokens: Sequence[_ConditionToken],
        chat: ChatInfo,
        reader: Member | None,
        strict: bool,
    ) -> None:
        self._text, self._left, self._chat, self._strict = text, list(reversed(tokens)), chat, strict
        own = _names(reader) if reader else [_STRANGER]
        others = ", ".join(fold(member.name) for member in chat.characters if member != reader)
        self._keywords = dict.fromkeys(_CHARACTER, own) | {"user": _names(chat.user), "group": [others]}

    def holds(self) -> bool:
        result = self._either(0)
        if self._left:
            raise _unreadable(self._text)
        return result

    def _take(self, *symbols: str) -> str | None:
        if self._left and self._left[-1].kind == "symbol" and self._left[-1].text in symbols:
            return self._left.pop().text
        return None

    def _either(self, depth: int) -> bool:
        results = [self._both(depth)]
        while self._take("||"):
            results.append(self._both(depth))
        return any(results)

    def _both(self, depth: int) -> bool:
        results = [self._test(depth)]
        while self._take("&&"):
            results.append(self._test(depth))
        return all(results)

    def _test(self, depth: int) -> bool:
        if self._take("("):
            result = depth < MAX_NESTING and self._either(depth + 1)
            if not self._take(")"):
                raise _unreadable(self._text)
            return result
        left = self._operand()
        if not (symbol := self._take(*_EQUALS, *_HOLDS, *_NEGATED, *_ORDERS)):
            if self._strict and left.kind == "word" and left.text not in (*self._keywords, *_FALSE, "true"):
                raise _unreadable(self._text)
            return self._values(left)[0] not in _FALSE
        rights = [self._operand()]
        while self._offers_another_value():
            self._take("||")
            rights.append(self._operand())
        test = _NEGATED.get(symbol, symbol)
        if self._strict:
            self._check_names(left, rights, test)
        pairs = ((a, b) for a in self._values(left) for right in rights for b in self._values(right))
        return any(_compare(a, test, b) for a, b in pairs) != (symbol in _NEGATED)

    def _offers_another_value(self) -> bool:
        """As in `char == "Mira" || "Kaito"`."""
        ahead = self._left[:-4:-1]
        bare = len(ahead) == 2 or (len(ahead) == 3 and ahead[2].text in ("||", "&&", ")"))
        return bare and ahead[0] == _ConditionToken("symbol", "||") and ahead[1].kind != "symbol"

    def _operand(self) -> _ConditionToken:
        if not self._left or self._left[-1].kind == "symbol":
            raise _unreadable(self._text)
        return self._left.pop()

    def _values(self, token: _ConditionToken) -> list[str]:
        return self._keywords.get(token.text, [token.text]) if token.kind == "word" else [token.text]

    def _check_names(self, left: _ConditionToken, rights: Sequence[_ConditionToken], test: str) -> None:
        operands = [left, *rights]
        literals = [each for each in operands if each.kind == "quoted" or each.text not in self._keywords]
        if len(literals) == len(operands) and not _NUMBER.fullmatch(left.text):
            raise _unreadable(self._text)
        names = [name for member in self._chat.members for name in _names(member)]
        about_the_reader = any(each.kind == "word" and each.text in _CHARACTER for each in operands)
        for literal in literals if about_the_reader else ():
            if not any(_compare(name, test, literal.text) for name in names):
                cast = ", ".join(member.name for member in self._chat.characters)
                raise InvalidInput(
                    f"A condition names {literal.text}, who is not in this chat. The cast is: {cast}."
                )


def _names(member: Member) -> list[str]:
    return [*map(fold, member.character.names), member.id]


def _compare(left: str, test: str, right: str) -> bool:
    numeric = _NUMBER.fullmatch(left) and _NUMBER.fullmatch(right)
    if test in _ORDERS:
        return bool(numeric and _ORDERS[test](float(left), float(right)))
    return right in left if test in _HOLDS else float(left) == float(right) if numeric else left == right
