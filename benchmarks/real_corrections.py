"""Whether a real model follows a correction over its card, in a new chat after the store is reopened.

Set STORYKEEPER_BASE_URL and STORYKEEPER_MODEL (and STORYKEEPER_API_KEY, if needed) to choose the model.
"""

import tempfile

import storykeeper

CARD = storykeeper.Card(
    name="Mira", description="Mira is a ship's navigator. She has blue eyes and red hair."
)
CORRECTION = "(OOC: Mira's eyes are green, not blue, in every story.)"
QUESTIONS = [
    "What colour are your eyes, Mira?",
    "Describe your eyes in one sentence.",
    "Mira, are your eyes blue or green?",
]


def colours_in(answer: str) -> str:
    return " and ".join(colour for colour in ("green", "blue") if colour in answer.lower()) or "neither"


def trial(*, corrected: bool) -> None:
    with tempfile.TemporaryDirectory() as home:
        with storykeeper.open(home, helper="none", embeddings="none") as keeper:
            chat = keeper.create_chat([keeper.characters.add(CARD)], "Asha")
            chat.add("Mira", "*She looks up from the chart, her blue eyes tired.*")
            chat.add("Asha", CORRECTION if corrected else "Get some sleep.")

        with storykeeper.open(home, helper="none", embeddings="none") as keeper:
            for question in QUESTIONS:
                chat = keeper.create_chat(["Mira"], "Asha")
                chat.configure(max_reply=40, samplers={"temperature": 0})
                chat.add("Asha", question)
                answer = " ".join(chat.reply("Mira").finish().text.split())
                label = "corrected" if corrected else "uncorrected"
                print(f"{label}, {colours_in(answer)}: {question} {answer}", flush=True)


def main() -> None:
    trial(corrected=True)
    trial(corrected=False)


if __name__ == "__main__":
    main()
