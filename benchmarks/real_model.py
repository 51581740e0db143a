"""Whether a real model answers from details far outside its live window, with recall and without.

Set STORYKEEPER_BASE_URL and STORYKEEPER_MODEL (and STORYKEEPER_API_KEY, if needed) to choose the model.
"""

import tempfile

from common import data_folder, json_lines, prepared

import storykeeper

DETAILS = [
    ("I have a pet tortoise. His name is Magistrate.", "What is the name of my pet tortoise?", "magistrate"),
    ("I hid the spare key inside the tea caddy.", "Where did I hide the spare key?", "caddy"),
    ("My brother works as a glassblower in Tallinn.", "In which city does my brother work?", "tallinn"),
]


def main() -> None:
    small_talk = [row["mes"] for row in json_lines(data_folder() / "locomo" / "chat-2.jsonl") if "mes" in row]
    with tempfile.TemporaryDirectory() as home, storykeeper.open(home) as keeper:
        chat = keeper.create_chat(["Mira"], "Asha", "conversation")
        chat.configure(max_context=600, memory_budget=250, max_reply=40, tail=2, samplers={"temperature": 0})
        chat.configure(scenes=False)  # so that only recall can supply the answer
        for detail, _, _ in DETAILS:
            chat.add("Asha", detail)
            chat.add("Mira", "I will remember that.")
        for turn, text in enumerate(small_talk[:300]):
            chat.add(["Asha", "Mira"][turn % 2], text)
        last = prepared(chat).messages(limit=1)[0].number

        for recall in (True, False):
            for _, question, answer in DETAILS:
                trial = chat.branch(last)
                trial.configure(recall=recall)
                trial.add("Asha", question)
                text = " ".join(trial.reply("Mira").finish().text.split())
                verdict = "right" if answer in text.lower() else "wrong"
                print(f"recall {'on' if recall else 'off'}, {verdict}: {question} {text}", flush=True)


if __name__ == "__main__":
    main()
