"""Writes tests/fixtures/formats/N: data as this build stores it, which every later build must open.

From tests/, once for each release that changes a stored format: python3 -m support.format_fixtures N
The fixtures of earlier releases stay as they are. Their keys and tokens guard nothing else.
"""

import contextlib
import errno
import json
import socket
import sys
import tempfile
from pathlib import Path

from support.common import FIXTURES, run, wait_for
from support.envelopes import envelope, envelopes, schema_for
from support.gateway import TOPIC, Gateway
from support.postgres import Postgres
from support.receiver import Receiver

FORMATS = FIXTURES / "formats"
# Below the ports of free_port() and of outgoing connections.
CALLBACK_PORT = 17481
SECRET = "the receiver's secret"
HEADERS = {"X-Kept": "through an upgrade"}

DELIVERED = envelopes(6)
UPLOADED = envelopes(4, start=100)
BACKLOG = [*envelopes(24, start=200), envelope(200, plan={"Filter": "größe > 1e400"}), envelope(200, plan={})]
UPLOADED_LATE = envelopes(3, start=300)
REJECTED = [b'{"cut off', b'{"bytes":"\xff"}', envelope(400, plan_version="v9")]
REJECTED_LATE = [envelope(401, query_hash="NOT HEX")]
DISCARDED = [envelope(402, engine="abacus")]


class ReceiverAt(Receiver):
    """A callback's secret is sealed to its URL, so a stored one can go only to the port that it was made for."""

    def __init__(self, port):
        self.port = port
        super().__init__()

    def server_bind(self):
        self.server_address = ("127.0.0.1", self.port)
        wait_for(self._binds, f"port {self.port} to be free", timeout=120, interval=0.2)

    def _binds(self):
        try:
            super().server_bind()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            return False
        return True


@contextlib.contextmanager
def running(gateway, **settings):
    """Ends it before the ports that it was told of are let go."""
    try:
        yield gateway.start(**settings)
        gateway.stop()
    finally:
        if gateway.process:
            gateway.kill()


def texts(records):
    return [record.decode(errors="surrogateescape") for record in records]


def fill(gateway):
    """Returns what a later build must find."""
    with ReceiverAt(CALLBACK_PORT) as receiver, socket.create_server(("127.0.0.1", 0)) as silent_broker:
        receiver.status = 503
        with running(gateway):
            viewer_token = gateway.new_token("viewer", name="reader")
            gateway.call("PUT", "schemas/v3", schema_for("v3"))
            gateway.send(DISCARDED, expect=422)
            gateway.post("dead-letters:discard", {"filter": {}})
            gateway.send(DELIVERED + REJECTED, expect=207, headers={"Idempotency-Key": "first"})
            offsets = {str(gateway.messages()[0].partition): 1}
            gateway.call("PUT", f"topics/{TOPIC}/groups/readers", {"offsets": offsets}, expect=204)
            callback = {"callback_url": receiver.url(), "callback_secret": SECRET}
            job = gateway.job_end(gateway.upload(UPLOADED, callback_headers=json.dumps(HEADERS), **callback))
            wait_for(lambda: gateway.get("callbacks")["items"][0]["attempts"], "the first attempt")

        with running(gateway, kafka_brokers=f"127.0.0.1:{silent_broker.getsockname()[1]}"):
            gateway.send(BACKLOG + REJECTED_LATE, expect=207)
            unfinished = gateway.upload(UPLOADED_LATE, dataset="late")
            waiting = len(BACKLOG + UPLOADED_LATE)
            wait_for(lambda: gateway.status()["spool"]["records"] == waiting, "the upload to be spooled")
        (post,) = receiver.posts

    return {
        "delivered": texts(DELIVERED + UPLOADED),
        "backlog": texts(BACKLOG + UPLOADED_LATE),
        "uploaded": texts(UPLOADED),
        "dead_letters": {"open": texts(REJECTED + REJECTED_LATE), "discarded": texts(DISCARDED)},
        "job": job,
        "unfinished_job": unfinished,
        "callback": {"port": CALLBACK_PORT, "secret": SECRET, "headers": HEADERS, "body": post.body.decode()},
        "viewer_token": viewer_token,
        "schema": schema_for("v3").decode(),
        "group_offsets": offsets,
    }


def write(gateway, target):
    expected = fill(gateway)
    target.with_suffix(".json").write_text(json.dumps(expected, indent=2) + "\n")
    plain = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner", "--exclude=lock"]
    run("tar", "-czf", target.with_suffix(".tar.gz"), *plain, "-C", gateway.directory, "config", "data")


def dump(postgres, url):
    """Without the lines that only some releases of PostgreSQL understand."""
    lines = run(postgres.bin / "pg_dump", "--no-owner", "--no-privileges", url).splitlines(keepends=True)
    unportable = (b"\\restrict", b"\\unrestrict", b"SET transaction_timeout", b"--", b"\n")
    return b"".join(line for line in lines if not line.startswith(unportable))


def main(name):
    target = FORMATS / name
    target.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        write(Gateway(Path(scratch) / "sqlite"), target / "sqlite")

        url = postgres.new_database()
        gateway = Gateway(Path(scratch) / "postgresql", database_url=url)
        gateway.config_dir.mkdir(mode=0o700)
        gateway.command("key", "create", gateway.config_dir / "key")
        write(gateway, target / "postgresql")
        (target / "postgresql.sql").write_bytes(dump(postgres, url))


if __name__ == "__main__":
    main(*sys.argv[1:])
