"""A private MySQL or MariaDB, on a socket of its own."""

import contextlib
import getpass
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.common import Unavailable, conda_programs, end, run, wait_for


@contextlib.contextmanager
def running(server, client, prepare):
    """Gives a function that runs a script in the database `shop`, and returns what the client printed."""
    with tempfile.TemporaryDirectory(prefix="forebay-mysql-") as directory:
        data, socket = Path(directory) / "data", f"--socket={directory}/socket"
        command = [server, "--no-defaults", f"--datadir={data}", f"--user={getpass.getuser()}"]
        prepare(command, data)
        options = [socket, "--skip-networking", "--skip-grant-tables", "--loose-mysqlx=OFF"]
        process = subprocess.Popen(command + options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        connect = [client, "--no-defaults", socket, "--user=root", "--comments", "--default-character-set=utf8mb4"]
        try:
            create = [*connect, "-e", "CREATE DATABASE shop"]
            wait_for(lambda: subprocess.run(create, capture_output=True).returncode == 0, "the server", timeout=60)
            yield lambda script, *style: run(*connect, *style, "shop", input=script.encode())
        finally:
            end(process)


def mysql():
    programs = conda_programs("mysql-server=9", "mysql-client=9")
    return running(programs / "mysqld", programs / "mysql", lambda command, _: run(*command, "--initialize-insecure"))


def mariadb():
    server = shutil.which("mariadbd", path="/usr/sbin")
    if not server:
        raise Unavailable("MariaDB is not installed")
    return running(server, "mariadb", lambda _, data: data.mkdir())
