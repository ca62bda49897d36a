"""Only text that has passed its archive's checksum is delivered."""

import gzip
import lzma
import os
import random
import subprocess

import pytest

from support.common import BINARY, end, run, wait_for
from support.envelopes import SAMPLES, envelope, envelopes, ndjson

PACKERS = {
    "gzip": lambda text: gzip.compress(text, 1),
    "zstd": lambda text: run("zstd", "-1", input=text),
    "xz": lambda text: lzma.compress(text, preset=0),
}
# Several batches, both of a job and of `send`.
TEXT = ndjson([b'{"n":%d,' % n + SAMPLES[n % len(SAMPLES)][1:] for n in range(4000)])


@pytest.fixture(params=PACKERS)
def pack(request):
    return PACKERS[request.param]


def damaged_copies(archive):
    chance = random.Random(3)
    for _ in range(4):
        flipped = bytearray(archive)
        flipped[chance.randrange(len(archive) // 2, len(archive))] ^= 1 << chance.randrange(8)
        yield bytes(flipped)
    yield archive[:-5]


def test_nothing_of_a_damaged_upload_is_delivered(gateway, pack):
    for archive in damaged_copies(pack(TEXT)):
        result = gateway.job_end(gateway.upload(archive))["result_json"]
        assert (result["error_type"], result["accepted"]) == ("broken_compression", 0)
    again = {"dataset_id": "plans", "job_kind": "REPARSE", "request_json": {"all": True}}
    assert gateway.job_end(gateway.post("ingest-jobs", again, expect=201))["status"] == "FAILED"
    assert gateway.messages() == [] and gateway.dead_letters()["total"] == 0


def test_send_delivers_nothing_of_a_damaged_file(gateway, pack, tmp_path):
    path = tmp_path / "plans.packed"
    for archive in damaged_copies(pack(TEXT)):
        path.write_bytes(archive)
        assert "Nothing from it was sent" in gateway.command("send", path, expect=1).err
    with open(path, "rb") as redirected:
        done = subprocess.run([BINARY, "send", "-"], stdin=redirected, env=gateway.environment(), capture_output=True)
    assert done.returncode == 1 and b"Nothing from it was sent" in done.stderr
    assert gateway.messages() == [] and gateway.dead_letters()["total"] == 0


def test_from_a_pipe_send_says_what_went(gateway):
    done = gateway.command("send", "-", stdin=PACKERS["gzip"](TEXT)[:-5], expect=1)
    assert f"Its first {len(gateway.messages()):,} records had been sent" in done.err


def test_a_follower_passes_over_a_damaged_archive_and_says_so(gateway, tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    archive = bytearray(PACKERS["gzip"](TEXT))
    archive[-6] ^= 1
    (logs / "old.ndjson.gz").write_bytes(archive)
    os.utime(logs / "old.ndjson.gz", (0, 1_000_000))
    (logs / "new.ndjson").write_bytes(ndjson(envelopes(2)))
    with gateway.spawn("send", "--follow", logs, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as follower:
        try:
            wait_for(gateway.messages)
        finally:
            status = end(follower, 15)
        assert status == 1 and b"old.ndjson.gz: The gzip data is broken" in follower.stderr.read()
    assert gateway.values() == sorted(envelopes(2))


@pytest.mark.parametrize("tail", [b"\n", b"\r\n", bytes(512)], ids=["LF", "CRLF", "padding"])
def test_white_space_after_an_archive_does_no_harm(gateway, pack, tail):
    archive = pack(ndjson(envelopes(2))) + tail + pack(ndjson(envelopes(1, 2))) + tail
    assert gateway.send(archive)["accepted"] == 3
    assert gateway.job_end(gateway.upload(archive))["status"] == "SUCCEEDED"
    gateway.command("send", "-", stdin=archive)
    assert gateway.values() == sorted(envelopes(3) * 3)


@pytest.mark.parametrize("encoding, cut", [("utf-16", 1), ("utf-16", 2), ("utf-16", 3), ("utf-32", 1)])
def test_text_that_ends_within_a_character_is_refused(gateway, encoding, cut):
    body = (envelope().decode() + "\n\N{WRAPPED PRESENT}").encode(encoding)[:-cut]
    assert gateway.send(body, expect=400)["code"] == "broken_encoding"
    assert gateway.job_end(gateway.upload(body))["result_json"]["error_type"] == "broken_encoding"
    assert gateway.messages() == []
