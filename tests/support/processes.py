"""Separate processes that start at once, being forked from one that has imported Storykeeper and done nothing else."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from storykeeper.cli import main

_SECONDS = 120
_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(
    ["storykeeper.cli", "storykeeper.api.keeper", "storykeeper.server.app", "alembic.command", "pytest"]
)


def forked(function, *arguments):
    """Start a process that calls the function, in this one's folder and with its environment."""
    process = _forking.Process(target=_call, args=(dict(os.environ), function, arguments))
    process.start()
    return process


def _call(environment, function, arguments):
    os.environ.clear()
    os.environ.update(environment)
    function(*arguments)


def cli(*arguments, typed="", afresh=False):
    """Run a command to its end. `afresh` starts Python anew, for what depends on importing."""
    arguments = [str(each) for each in arguments]
    if afresh:
        command = [sys.executable, "-m", "storykeeper", *arguments]
        return subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", timeout=_SECONDS)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        files[0].write_text(typed, "utf-8")
        process = forked(_run_command, arguments, files)
        process.join(_SECONDS)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, _SECONDS)
        printed = [each.read_text("utf-8") for each in files[1:]]
    return subprocess.CompletedProcess(arguments, process.exitcode, *printed)


def _run_command(arguments, files):
    for stream, file, mode in zip((sys.stdin, sys.stdout, sys.stderr), files, "rww", strict=True):
        with file.open(mode) as opened:
            os.dup2(opened.fileno(), stream.fileno())
    sys.argv = ["storykeeper", *arguments]
    main()
