"""Lorebooks in SillyTavern's own format, each with a chat and the entries that its turns call up."""

from typing import NamedTuple

ENTRY = {"selective": True, "selectiveLogic": 0, "order": 100, "position": 0, "probability": 100}


class Case(NamedTuple):
    """`said` alternates between Asha and Mira, and `fired` has the entries' titles after each line of Asha's."""

    entries: dict
    said: list
    fired: list
    trigger: str = "normal"

    @property
    def world(self):
        listed = [
            ENTRY | {"uid": uid, "comment": title, "content": f"Text {uid}.", "useProbability": True} | fields
            for uid, (title, fields) in enumerate(self.entries.items())
        ]
        return {"entries": {str(entry["uid"]): entry for entry in listed}}


def on(*keys, **fields):
    return {"key": list(keys), **fields}


def turns(*lines):
    """These lines of Asha's, with a reply between each two."""
    return [text for line in lines for text in (line, "Hm.")][:-1]


def secondary(logic, *fired):
    entries = {"a": on("king", keysecondary=["old", "mad"], selectiveLogic=logic)}
    return Case(entries, turns("A king.", "An old king.", "A mad old king.", "Mad and old."), [*fired, ""])


RIDES = on("king", content="He rides a gryphon.")
CASES = {
    "case is ignored": Case({"a": on("Harbour"), "b": on("reef")}, ["The HARBOUR!"], ["a"]),
    "case can count": Case({"a": on("Rose", caseSensitive=True)}, turns("It rose.", "Rose!"), ["", "a"]),
    "whole words": Case({"a": on("wood"), "b": on("wood", matchWholeWords=False)}, ["Wooden."], ["b"]),
    "a word's edges": Case({"a": on("ash"), "b": on("elm"), "c": on("oak")}, ["Elm's ash_tree, oak2"], ["b"]),
    "a phrase need not be whole": Case({"a": on("silver court")}, ["Quicksilver courtiers."], ["a"]),
    "signs in a key": Case({"a": on("c++"), "b": on("a.c"), "c": on(" key ")}, ["C++ abc key."], ["a c"]),
    "inflected Russian": Case({"a": on("дракон"), "b": on("замок")}, ["Я вижу Драконов."], ["a"]),
    "Chinese and Korean": Case(
        {"a": on("龙"), "b": on("용사"), "c": on("猫")}, ["我看见龙了 용사가"], ["a b"]
    ),
    "a Latin key inside Japanese": Case({"a": on("Rin")}, ["これはRinです"], ["a"]),
    "accents": Case({"a": on("épée"), "b": on("cafe")}, ["Son Épée, au café."], ["a"]),
    "patterns": Case({"a": on(r"/dra(ke|gon)s?\b/i"), "b": on("/drakes/")}, ["Two Drakes."], ["a"]),
    "a pattern on who speaks": Case(
        {"a": on(r"/\x01{{user}}:[^\x01]*?hello/"), "b": on(r"/\x01{{char}}:[^\x01]*?hello/")},
        ["Hm.", "Well, hello.", "Oh."],
        ["", "b"],
    ),
    "speakers' names": Case({"a": on("Asha"), "b": on("Mira")}, turns("Hm.", "Hm."), ["a", "a b"]),
    "macros in keys": Case(
        {"a": on("{{user}}'s boat"), "b": on("boat", keysecondary=["<BOT>"])}, ["Asha's boat."], ["a"]
    ),
    "scan depth": Case(
        {"a": on("reef"), "b": on("reef", scanDepth=3), "c": on("reef", scanDepth=0)},
        turns("A reef.", "Hm.", "Hm."),
        ["a b", "b", ""],
    ),
    "any secondary key": secondary(0, "", "a", "a"),
    "not all secondary keys": secondary(1, "a", "a", ""),
    "no secondary key": secondary(2, "a", "", ""),
    "all secondary keys": secondary(3, "", "", "a"),
    "not selective": Case({"a": on("king", keysecondary=["old"], selective=False)}, ["A king."], ["a"]),
    "constant, off and keyless": Case(
        {"a": on(constant=True), "b": on(constant=True, disable=True), "c": on()}, ["Hm."], ["a"]
    ),
    "probability": Case(
        {"a": on("king", probability=0), "b": on("king", probability=0, useProbability=False)},
        ["king"],
        ["b"],
    ),
    "a long chain of recursion": Case(
        {str(n): on(f"link{n}", content=f"See link{n + 1}.") for n in range(7)}, ["link1"], ["1 2 3 4 5 6"]
    ),
    "recursion excluded": Case({"a": RIDES, "b": on("gryphon", excludeRecursion=True)}, ["king"], ["a"]),
    "recursion prevented": Case(
        {"a": RIDES | {"preventRecursion": True}, "b": on("gryphon")}, ["king"], ["a"]
    ),
    "keys from both chat and lore": Case(
        {"a": RIDES, "b": on("gryphon", keysecondary=["storm"]), "c": on("storm", keysecondary=["gryphon"])},
        ["The king, in a storm."],
        ["a b c"],
    ),
    "waiting for recursion": Case(
        {"a": RIDES, "b": on("gryphon", delayUntilRecursion=True)}, turns("gryphon", "king"), ["", "a b"]
    ),
    "levels of recursion": Case(
        {
            "a": RIDES,
            "b": on("gryphon", delayUntilRecursion=1, content="It has a nest."),
            "c": on("gryphon", delayUntilRecursion=2, keysecondary=["nest"], selectiveLogic=2),
            "d": on("gryphon", delayUntilRecursion=2),
        },
        ["king"],
        ["a b d"],
    ),
    "macros in recursion": Case(
        {"a": on("king", content="{{// gryphon}}He knows {{char}}."), "b": on("gryphon"), "c": on("Mira")},
        ["king"],
        ["a c"],
    ),
    "an override wins its group": Case(
        {
            "a": on("king", group="g", groupWeight=10_000, order=900),
            "b": on("king", group="g", groupOverride=True, order=5),
            "c": on("king", group="g", groupOverride=True, order=9),
        },
        ["king"],
        ["c"],
    ),
    "several groups": Case(
        {
            "a": on("king", group="g, h", groupOverride=True, preventRecursion=True),
            "b": on("king", group="g"),
            "c": on("king", group="h"),
        },
        ["king"],
        ["a"],
    ),
    "a group's weights": Case(
        {"a": on("king", group="g", groupWeight=0), "b": on("king", group="g")}, ["king"], ["b"]
    ),
    "a group's scores": Case(
        {
            "a": on("song", group="g", useGroupScoring=True, groupWeight=10_000),
            "b": on("song", "ghosts", group="g", useGroupScoring=True),
        },
        ["A song of ghosts."],
        ["b"],
    ),
    "a group is taken before recursion": Case(
        {"a": RIDES | {"group": "g"}, "b": on("gryphon", group="g", groupOverride=True)}, ["king"], ["a"]
    ),
    "sticky": Case(
        {"a": on("king", sticky=4), "b": on("king", sticky=5)},
        turns("king", "king", "Hm.", "Hm."),
        ["a b", "a b", "b", ""],
    ),
    "cooldown": Case(
        {"a": on("king", cooldown=2), "b": on("king", cooldown=3)}, turns(*["king"] * 3), ["a b", "a", "a b"]
    ),
    "sticky and then cooldown": Case(
        {"a": on("king", sticky=3, cooldown=3)}, turns(*["king"] * 6), ["a", "a", "", "", "a", "a"]
    ),
    "sticky through recursion": Case(
        {"a": RIDES, "b": on("gryphon", sticky=4)}, turns("king", "Hm.", "Hm."), ["a b", "b", ""]
    ),
    "sticky holds its group": Case(
        {"a": on("rain", group="g", sticky=4), "b": on("sun", group="g", groupOverride=True)},
        turns("rain", "sun", "sun"),
        ["a", "a", "b"],
    ),
    "delay": Case({"a": on("king", delay=3)}, turns("king", "king"), ["", "a"]),
    "decorators": Case(
        {
            "a": on("zzz", content="@@activate\nOn."),
            "b": on("king", content="@@dont_activate\nOff."),
            "c": on("zzz", content="@@elsewhere 1\n@@@activate\nOn, by a fallback."),
        },
        ["king"],
        ["a c"],
    ),
    "triggers": Case(
        {"a": on("king", triggers=["normal"]), "b": on("king", triggers=["impersonate"])}, ["king"], ["a"]
    ),
    "triggers of a draft": Case(
        {"a": on("king", triggers=["normal"]), "b": on("king", triggers=["impersonate"])},
        ["king"],
        ["b"],
        "impersonate",
    ),
    "character filters": Case(
        {
            title: on("king", characterFilter={"names": [name], "tags": [], "isExclude": excludes})
            for title, name, excludes in [
                ("a", "Mira", False),
                ("b", "Kaito", False),
                ("c", "Mira", True),
                ("d", "Kaito", True),
            ]
        },
        ["king"],
        ["a d"],
    ),
    "the card is scanned if asked": Case(
        {"a": on("pilot", matchCharacterDescription=True), "b": on("pilot")}, ["Hm."], ["a"]
    ),
}
