"""How often the check on a helper's summary refuses a real recap, and how often it accepts something else."""

from collections import Counter
from pathlib import Path

from common import json_lines
from prose_stories import stories

from storykeeper.story.story_text import shown_prose
from storykeeper.summaries.checks import fault


def main() -> None:
    cases = json_lines(Path(__file__).with_name("cases") / "recaps.jsonl")
    lines = {story.name: story.lines for story in stories("tuning")}
    accepted, tried = Counter[str](), Counter[str]()

    def check(kind: str, answer: str, story: str, first: int, last: int, before: str) -> None:
        scene = lines[story][first - 1 : last]
        source = "\n".join(shown_prose(line.text, "assistant") for line in scene)
        tried[kind] += 1
        accepted[kind] += fault(answer, source, " ".join(line.speaker for line in scene), before) is None

    recaps = {(each["story"], each["last"]): each["text"] for each in cases[::-1] if each["kind"] == "recap"}
    for each in cases:
        story, first, last = scene = each["story"], each["first"], each["last"]
        check(f"{each['kind']}s", each["text"], *scene, recaps.get((story, first - 1), ""))
        if each["kind"] == "recap":
            following = story, last + 1, 2 * last - first + 1
            check(
                "recaps of the scene before, which was shown", each["text"], *following, recaps[story, last]
            )
            check("recaps of another scene, which was not", each["text"], *following, "")
    for kind, count in tried.items():
        print(f"{accepted[kind]} of {count} accepted: {kind}")


if __name__ == "__main__":
    main()
