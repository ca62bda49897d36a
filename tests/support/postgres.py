"""A private PostgreSQL on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

from support.common import Unavailable, conda_programs, end, free_port, run, wait_for

NEWEST = 18


def debians_programs():
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: int(path.parts[-3]))
    if not installed:
        raise Unavailable("PostgreSQL is not installed")
    return installed[-1].parent


def newest_programs():
    return conda_programs(f"postgresql={NEWEST}")


class Postgres:
    def __init__(self, programs=debians_programs, **settings):
        self.bin = programs()
        self.port = free_port()
        self.settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": "", **settings}
        self.process = None
        # It refuses to run as root, and its own user cannot enter pytest's directories.
        self.as_user = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}
        self.directory = Path(tempfile.mkdtemp(prefix="forebay-postgres-"))
        self.data = self.directory / "data"

    def __enter__(self):
        if self.as_user:
            shutil.chown(self.directory, "postgres", "postgres")
        options = ["-U", "forebay", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        run(self.bin / "initdb", "-D", self.data, *options, cwd=self.directory, **self.as_user)
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    def start(self):
        if self.process and self.process.poll() is None:
            return self
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        with open(self.directory / "server.log", "ab") as log:
            command = [self.bin / "postgres", "-D", self.data, *options]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.directory, **self.as_user)
        ready = [self.bin / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        wait_for(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL to start", timeout=60)
        return self

    def stop(self):
        end(self.process, signal.SIGINT, timeout=60)

    def url(self, database="postgres"):
        return f"postgresql://forebay@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Returns its URL."""
        name = "d" + uuid.uuid4().hex[:10]
        self.sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def psql(self, url, *options, script=None):
        command = [self.bin / "psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", *options, url]
        return run(*command, input=script, env={**os.environ, "PGCLIENTENCODING": "UTF8", "LANG": "C.UTF-8"})

    def sql(self, url, statement):
        return self.psql(url, "-At", script=statement.encode()).decode().strip()
