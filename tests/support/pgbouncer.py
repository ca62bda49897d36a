"""PgBouncer in transaction mode, in front of a private PostgreSQL."""

import os
import shutil
import subprocess

from support.common import Unavailable, end, free_port, is_listening, wait_for


class PgBouncer:
    def __init__(self, postgres):
        self.program = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
        if not self.program:
            raise Unavailable("PgBouncer is not installed")
        self.postgres, self.port = postgres, free_port()

    def __enter__(self):
        directory = self.postgres.directory
        (directory / "users").write_text('"forebay" ""\n')
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "trust",
            "auth_file": directory / "users",
            "pool_mode": "transaction",
            # Few, and taken in turn, so that each client meets the others' sessions.
            "default_pool_size": 4,
            "server_round_robin": 1,
            "server_login_retry": 1,
        }
        config = directory / "pgbouncer.ini"
        lines = ["[databases]", f"* = host=127.0.0.1 port={self.postgres.port}", "[pgbouncer]"]
        config.write_text("\n".join(lines + [f"{name} = {value}" for name, value in settings.items()]) + "\n")
        with open(directory / "pgbouncer.log", "ab") as log:
            self.process = subprocess.Popen([self.program, config], stderr=log, cwd=directory, **self.postgres.as_user)
        wait_for(lambda: is_listening(self.port), "PgBouncer to start")
        return self

    def __exit__(self, *_):
        end(self.process)

    def url(self, direct_url):
        return direct_url.replace(f":{self.postgres.port}/", f":{self.port}/")
