"""A gateway is healthy and ready only while records move, and no clock can stop them."""

import contextlib
import os
import sqlite3
import time
from pathlib import Path

import pytest

from support.common import SANITIZED, free_port, wait_for
from support.envelopes import by_partition, envelope, envelopes, ndjson


def assert_not_healthy(gateway, cause):
    assert cause in (told := gateway.command("status").out) and "Healthy" not in told
    assert cause in gateway.command("doctor", expect=1).out


@pytest.mark.parametrize(
    "event, provoke",
    [
        ("INSERT ON dead_letters", lambda gateway, _: gateway.send([b"bad"], expect=422)),
        ("UPDATE ON jobs", lambda gateway, _: gateway.upload([envelope()])),
        ("INSERT ON callback_attempts", lambda gateway, to: gateway.upload([envelope()], callback_url=to.url())),
    ],
    ids=["dead letters", "jobs", "callbacks"],
)
def test_a_stall_that_nobody_foresaw_is_a_problem_with_its_last_error(gateway, receiver, event, provoke):
    def alter_store(statement):
        with contextlib.closing(sqlite3.connect(gateway.data_dir / "store.db")) as store:
            store.execute(statement)

    gateway.stop()
    alter_store(f"CREATE TRIGGER fault BEFORE {event} BEGIN SELECT RAISE(ABORT, 'an unheard-of fault'); END")
    provoke(gateway.start(callback_poll_interval_s=1), receiver)
    assert "an unheard-of fault" in wait_for(lambda: gateway.problems().get("stalled"), timeout=15)["what"]
    assert_not_healthy(gateway, "an unheard-of fault")
    assert gateway.metrics()["pipeline_stalled_seconds"] >= 3
    alter_store("DROP TRIGGER fault")
    wait_for(lambda: not gateway.drained().problems(), "the problem to end")


def test_waiting_for_a_long_flush_interval_is_no_stall(new_gateway):
    gateway = new_gateway(flush_interval_ms=10_000).start()
    gateway.send([envelope()])
    time.sleep(7)
    assert gateway.status()["spool"]["records"] == 1 and "Healthy" in gateway.command("status").out


def test_it_is_not_ready_while_ordinary_requests_are_refused(new_gateway):
    def batch():
        return ndjson([envelope(n, {"noise": os.urandom(15_000).hex()}) for n in range(10)])

    gateway = new_gateway(spool_max_bytes=2_000_000, kafka_brokers=f"127.0.0.1:{free_port()}").start()
    wait_for(lambda: gateway.request("POST", "plans", batch()).status == 503, interval=0)
    assert 2_000_000 - gateway.status()["spool"]["bytes"] > 100_000, "a small request would still fit"
    time.sleep(1.5)
    assert gateway.request("GET", "/readyz").status == 503 and not gateway.status()["gateway"]["ready"]
    assert gateway.restart(kafka_brokers="embedded").drained().request("GET", "/readyz").status == 200


def test_the_lag_counts_partitions_in_which_the_group_has_no_commit(new_gateway, either_broker):
    gateway = new_gateway(consumer_group="partial", **either_broker).start()
    gateway.send(records := envelopes(480))
    counts = {partition: len(each) for partition, each in by_partition(records).items()}
    offsets = {"offsets": {str(partition): counts[partition] for partition in range(8)}}
    path = f"topics/{gateway.drained().topic}/groups/partial"
    wait_for(lambda: gateway.request("PUT", path, offsets).status == 204, "the group's coordinator")
    lag = wait_for(lambda: (found := gateway.status()["broker"]["consumer_lag"]) is not None and [found])
    assert lag == [sum(counts[partition] for partition in range(8, 12))]


class WallClock:
    """Steps the wall clock of a gateway, and no other clock."""

    def __init__(self, directory):
        if SANITIZED:
            pytest.skip("NOT TESTED: a sanitizer must be loaded before libfaketime")
        self.file = directory / "clock"
        self.step("+0")
        self.environment = {
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        }

    def step(self, offset):
        self.file.with_suffix(".new").write_text(offset)
        self.file.with_suffix(".new").rename(self.file)


def test_keys_outlast_a_clock_that_jumps_two_days_ahead_and_back(new_gateway, tmp_path):
    clock, key = WallClock(tmp_path), {"Idempotency-Key": "k"}
    gateway = new_gateway(environment=clock.environment).start()
    gateway.send([envelope()], headers=key)
    job = gateway.upload([envelope(1)], headers=key)
    today = gateway.status()["time"][:10]
    for offset in ("+2d", "+0"):
        clock.step(offset)
        time.sleep(1.5)
        assert offset == "+0" or gateway.status()["time"][:10] != today
        gateway.send([envelope()], headers=key)
        assert gateway.upload([envelope(1)], headers=key)["job_id"] == job["job_id"]
    gateway.job_end(job)
    assert len(gateway.messages()) == 2


def test_callbacks_keep_their_schedule_when_the_clock_goes_back(new_gateway, either_store, receiver, tmp_path):
    clock, receiver.status = WallClock(tmp_path), 503
    settings = {"callback_backoff_s": "0,2,2", "callback_poll_interval_s": 1, **either_store}
    gateway = new_gateway(environment=clock.environment, **settings).start()
    gateway.upload([envelope()], callback_url=receiver.url())
    wait_for(lambda: any(each["attempts"] for each in gateway.get("callbacks")["items"]), "the first attempt")
    clock.step("-1h")
    first, second, third = receiver.wait(3, timeout=15)
    assert second.time - first.time > 1.9 and third.time - second.time > 1.9
