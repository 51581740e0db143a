"""Load the sample story and show what each character remembers of it. Needs no key."""

from pathlib import Path

from rich.progress import Progress

import storykeeper

QUESTIONS = [
    ("Mira", "Is she allergic to seafood?"),
    ("Kaito", "Where did we agree to meet?"),
    ("Mira", "Who is Devan?"),
    ("Kaito", "Who is Devan?"),  # he was asleep for that
]

with storykeeper.open() as keeper:
    try:
        chat = keeper.chat("The Dark Light")
    except storykeeper.NotFound:
        chat = keeper.import_chat(Path(storykeeper.__file__).parent / "web/the-dark-light.jsonl")

    with Progress(transient=True) as bars:
        bar = bars.add_task("Preparing")
        chat.prepare(lambda now: bars.update(bar, description=now.stage, completed=now.done, total=now.total))

    print(f"{chat.title}: {len(chat.messages())} messages, played over a month.")
    for reader, question in QUESTIONS:
        found = chat.recall(question, reader=reader, budget=110)
        print(f"\n{reader} is asked: {question}\n{found.text or f'{reader} remembers nothing about that.'}")
