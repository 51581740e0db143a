"""A throw-away PostgreSQL server on loopback. As a script, it runs a command with STORYKEEPER_TEST_POSTGRES set."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path


def programs():
    """The folder that holds initdb. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def _in_memory():
    """A folder in memory, if one has ample room. Each test makes a hundred files, which a disk is slow to free."""
    folder = Path("/dev/shm")
    return folder if folder.is_dir() and shutil.disk_usage(folder).free > 8 * 10**9 else None


class Cluster:
    def __init__(self, *, durable=False):
        if not programs():
            raise SystemExit("Install PostgreSQL first: apt-get install postgresql")
        self._folder = Path(
            tempfile.mkdtemp(prefix="storykeeper-postgres-", dir=None if durable else _in_memory())
        )
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"postgresql://storykeeper@127.0.0.1:{port}/postgres"
        self._options = f"-p {port} -k {self._folder} -h 127.0.0.1 -c fsync={'on' if durable else 'off'}"

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        # A locale that sorts as people do, like most real servers', and unlike SQLite.
        locale = "--locale=C", "--locale-provider=icu", "--icu-locale=en"
        self._run("initdb", "-U", "storykeeper", "-A", "trust", "-E", "UTF8", "--no-sync", *locale)
        self.start()
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "-m", "immediate", check=False)
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "-l", self._folder / "log", "-o", self._options)

    def stop(self, mode="fast"):
        """With "immediate" it is as good as a crash."""
        self._run("pg_ctl", "stop", "-m", mode)

    def _run(self, program, *arguments, check=True):
        command = [programs() / program, *arguments, "-D", self._folder / "data"]
        subprocess.run(command, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL, check=check)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the server is stopped too
    with Cluster() as cluster:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"STORYKEEPER_TEST_POSTGRES": cluster.url}))
