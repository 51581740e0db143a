"""How often a request repeats the start of the one before, which is what a provider's cache needs."""

import tempfile
from itertools import pairwise

from common import data_folder, json_lines

import storykeeper

REPLIES = 500
LINES_A_REPLY = 12  # of the campaign, which makes about 300 tokens


def main() -> None:
    lines = iter(line["mes"] for line in json_lines(data_folder() / "campaign.jsonl")[1:])
    requests: list[storykeeper.Request] = []

    def model(request: storykeeper.Request) -> list[str]:
        requests.append(request)
        return [" ".join(next(lines) for _ in range(LINES_A_REPLY))]

    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, model=model, helper="none", embeddings="none") as keeper,
    ):
        chat = keeper.create_chat(["Matt"], "Liam")
        for _ in range(REPLIES):
            chat.add("Liam", next(lines))
            chat.reply().finish()
            chat.prepare()
        scenes = len(chat.scenes.all())
    kept = sum(
        before.messages[: before.stable_messages] == after.messages[: before.stable_messages]
        for before, after in pairwise(requests)
    )
    print(f"{kept} of {REPLIES - 1} requests kept the instructions, summaries and history before them")
    print(f"{scenes} scenes closed")


if __name__ == "__main__":
    main()
