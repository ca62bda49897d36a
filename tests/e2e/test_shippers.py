"""Log shippers store each record once, with their default settings."""

import contextlib
import json
import re
import shutil
import subprocess
import time

import pytest

from support.common import ROOT, end, wait_for
from support.envelopes import SAMPLES, envelope, envelopes, ndjson

BAD = envelope(query_hash="not hex")


@pytest.mark.parametrize(
    "user_agent, mixed, all_bad",
    [
        ("Fluent-Bit", 202, 202),
        ("Telegraf/1.32.0 Go/1.23.1", 202, 202),
        ("Vector/0.45.0 (x86_64-unknown-linux-gnu)", 207, 422),
        ("Ruby", 207, 422),
        ("curl/8.5.0", 207, 422),
    ],
)
def test_stored_records_get_a_status_that_their_sender_does_not_repeat(gateway, user_agent, mixed, all_bad):
    for headers in [{"User-Agent": user_agent}] + [{"User-Agent": user_agent, "Idempotency-Key": "k"}] * 2:
        assert gateway.send([envelope(), BAD], headers=headers, expect=mixed)["rejected"] == 1
    assert gateway.send([BAD], headers={"User-Agent": user_agent}, expect=all_bad)["rejected"] == 1


@pytest.mark.parametrize("user_agent, status", [("Ruby", 503), ("Vector/0.45.0", 429)])
def test_fluentd_is_told_to_retry_with_the_status_that_it_retries(new_gateway, user_agent, status):
    gateway = new_gateway(queue_capacity=1).start()
    slow_disk = ["-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:delay_enter=1s", "-o", "/dev/null"]
    with subprocess.Popen(
        ["strace", "-f", *slow_disk, "-p", str(gateway.process.pid)], stderr=subprocess.PIPE
    ) as strace:
        try:
            assert b"attached" in strace.stderr.readline()
            first = gateway.connect()
            first.request("POST", "/api/v1/plans", envelope(), {"Authorization": "Bearer " + gateway.token})
            wait_for(lambda: gateway.status()["intake"]["queue_depth"])
            reply = gateway.request("POST", "plans", envelope(1), {"User-Agent": user_agent})
        finally:
            end(strace, 2)
    assert (reply.status, reply.json["status"], reply.json["code"]) == (status, status, "queue_saturated")
    assert reply.headers["Retry-After"]


@contextlib.contextmanager
def fluent_bit(gateway, directory, *arguments):
    if not shutil.which("fluent-bit"):
        pytest.skip("NOT TESTED: fluent-bit is not on PATH")
    environment = gateway.environment(FOREBAY_TOKEN=gateway.new_token("ingest"))
    with subprocess.Popen(["fluent-bit", "-q", *map(str, arguments)], cwd=directory, env=environment) as process:
        try:
            yield
        finally:
            end(process)


def configuration_in_the_manual(gateway, directory):
    page = (ROOT / "docs" / "shippers.md").read_text()
    main, parsers = re.findall(r"```ini\n(.*?)```", page, re.DOTALL)
    for theirs, ours in {
        "/var/lib/fluent-bit": directory,
        "/var/log/agent": directory,
        "gateway.example": "127.0.0.1",
        "7480": gateway.port,
        "tls              on": "tls              off",
    }.items():
        assert theirs in main
        main = main.replace(theirs, str(ours))
    (directory / "plans-parsers.conf").write_text(parsers)
    return main


def test_fluent_bits_default_output_stores_a_mixed_batch_once(gateway, tmp_path):
    (tmp_path / "plans.ndjson").write_bytes(ndjson([*envelopes(20), BAD]))
    source = configuration_in_the_manual(gateway, tmp_path).split("[OUTPUT]")[0]
    # Only the wait before a retry is shortened.
    source = re.sub(r"scheduler.cap .*", "scheduler.cap 2\n    scheduler.base 1", source)
    output = {"name": "http", "match": "*", "port": gateway.port, "uri": "/api/v1/plans"}
    output.update(host="127.0.0.1", header="Authorization Bearer ${FOREBAY_TOKEN}")
    (tmp_path / "main.conf").write_text(source + "[OUTPUT]\n" + "".join(f"    {k} {v}\n" for k, v in output.items()))
    with fluent_bit(gateway, tmp_path, "-c", tmp_path / "main.conf"):
        wait_for(gateway.messages)
        time.sleep(5)
    assert len(gateway.messages()) == 20 and gateway.dead_letters()["total"] == 1


def in_16_digits(record):
    """Fluent Bit prints numbers anew, as the manual says."""

    def rounded(number):
        return f"{float(number):.16g}"

    return json.dumps(json.loads(record, parse_float=rounded, parse_int=rounded))


def test_the_manuals_fluent_bit_configuration_rides_out_an_outage(gateway, tmp_path):
    large = envelope(1, {"Filter": "x" * 200_000})
    (tmp_path / "plans.ndjson").write_bytes(ndjson([*SAMPLES, large, BAD]))
    (tmp_path / "main.conf").write_text(configuration_in_the_manual(gateway, tmp_path))
    gateway.post("drain")
    with fluent_bit(gateway, tmp_path, "-c", tmp_path / "main.conf"):
        wait_for(lambda: gateway.metrics()['pipeline_requests_refused_total{status="503"}'] >= 2, timeout=60)
        gateway.command("drain", "--cancel")
        wait_for(lambda: gateway.dead_letters()["total"], timeout=90)
    assert sorted(map(in_16_digits, gateway.values())) == sorted(map(in_16_digits, [*SAMPLES, large]))
