import subprocess
import sys

from support import ROOT

BENCHMARK = ROOT / "benchmarks" / "fact_stories.py"


def scored(*arguments):
    command = [sys.executable, "-X", "utf8", BENCHMARK, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_corrections_hold_in_every_scripted_story():
    result = scored()
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(result.stdout.split()[0]) >= 30


def test_every_check_fails_on_a_prompt_that_does_not_deserve_it(tmp_path):
    lines = [
        "# The card is left as it is",
        "Asha: /remember @story Mira: home = Cadiz",
        "Asha: /correct @story Mira: hair = red",
        "retrieved states Mira's eyes: green",
        "retrieved wishes Cadiz",
        "retrieved has green",
        "replaced omits Cadiz",
        "replaced corrects Mira is a navigator",
        "replaced dates black hair",
        "scoped lacks Cadiz",
        "scoped leaves black hair",
        "unsure doubts Mira's home",
        "unsure asks scope",
    ]
    (tmp_path / "false.txt").write_text("\n".join(lines), encoding="utf-8")
    result = scored(tmp_path / "false.txt")
    assert result.returncode == 1
    scores = [line.split(":")[0] for line in result.stdout.splitlines()[-4:]]
    assert scores == ["0 of 3", "0 of 3", "0 of 2", "0 of 2"]
