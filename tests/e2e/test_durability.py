import os
import random
import re
import resource
import signal
import sqlite3
import subprocess
import time

import pytest

from support.common import end, free_port, wait_for
from support.envelopes import SAMPLES, by_partition, envelope, envelopes, hash_of, ndjson, values_by_partition
from support.soak import Ledger

MIB = 1 << 20


def nowhere():
    """Settings for a Kafka that is not there."""
    return {"kafka_brokers": f"127.0.0.1:{free_port()}"}


def bulky(count, start=0):
    """Records of 20 KB that do not compress."""
    return [envelope(n, {"n": n, "noise": os.urandom(10_000).hex()}) for n in range(start, start + count)]


def send_until_refused(gateway, make=bulky):
    accepted = []
    while (reply := gateway.request("POST", "plans", ndjson(batch := make(5, len(accepted))))).status in (202, 422):
        accepted += batch
        assert len(accepted) < 5000
    assert reply.status == 503 and reply.headers["Retry-After"]
    return accepted, reply.json


def test_kill_9_under_load_loses_repeats_and_reorders_nothing(new_gateway):
    gateway = new_gateway(flush_interval_ms=10).start()
    chance = random.Random(7)
    with Ledger(gateway, seed=7, pause=0.002) as ledger:
        for _ in range(int(os.environ.get("TEST_KILL_ROUNDS", 25))):
            before = ledger.count()
            wait_for(lambda: ledger.count() > before, "intake")
            time.sleep(chance.uniform(0, 0.1))
            gateway.crash()
    assert not ledger.audit(gateway.messages()), "the embedded broker holds a duplicate"


def test_the_sync_precedes_the_reply(gateway, tmp_path):
    trace = tmp_path / "trace"
    calls = "trace=recvfrom,recvmsg,sendto,sendmsg,pwrite64,fsync,fdatasync"
    command = ["strace", "-f", "-y", "-o", trace, "-e", calls, "-p", str(gateway.process.pid)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as strace:
        assert b"attached" in strace.stderr.readline()
        for number in range(20):
            gateway.send([envelope(number)])
        end(strace, signal.SIGINT)

    steps, syncing = "", set()
    for line in trace.read_text().splitlines():
        thread = line.split()[0]
        if re.search(r"sync\(\d+<.*spool\.db-wal>", line):
            syncing.add(thread)
        if thread in syncing and line.endswith("= 0"):
            syncing.remove(thread)
            steps += "S"
        steps += "R" * ('"POST ' in line) + "W" * bool(re.search(r"pwrite64\(\d+<.*spool\.db-wal>", line))
        steps += "A" * ("HTTP/1.1 202" in line)
    exchanges = re.findall("R[^A]*A", steps)
    assert len(exchanges) == 20 and all(re.search("W+S", each) for each in exchanges), steps


def test_no_plan_or_secret_is_readable_in_any_file_or_log(new_gateway, receiver):
    marker = "MarkerOfAPlan" + os.urandom(6).hex()
    gateway = new_gateway().start()
    token = gateway.new_token("ingest")
    records = [envelope(1, {marker: marker}), envelope(2, [marker]), f'{{"x": "{marker}'.encode()]
    gateway.send(records, expect=207, headers={"Idempotency-Key": "k"})
    bundle = {"callback_secret": "secret" + marker, "callback_headers": f'{{"X-Key": "{marker}"}}'}
    gateway.job_end(gateway.upload(records, callback_url=receiver.url("/echo"), **bundle))
    gateway.replay(filter={"q": marker})
    wait_for(lambda: gateway.events("callback_attempt_failed"))
    gateway.drained().restart(**nowhere()).send(records, expect=207)
    gateway.kill()
    files = [path for path in gateway.directory.rglob("*") if path.is_file()]
    assert {"spool.db-wal", "topics.db", "store.db", "gateway.log"} <= {path.name for path in files}
    for path in files:
        assert marker.encode() not in path.read_bytes() and token.encode() not in path.read_bytes(), path
    assert {
        path.stat().st_mode & 0o077 for path in [*gateway.data_dir.rglob("*"), gateway.data_dir, gateway.config_dir]
    } == {0}


def test_a_full_spool_refuses_and_loses_nothing(new_gateway):
    gateway = new_gateway(spool_max_bytes=MIB, **nowhere()).start()
    accepted, problem = send_until_refused(gateway)
    assert problem["code"] == "spool_full" and "spool_max_bytes" in problem["detail"]
    assert MIB / 2 < gateway.metrics()["pipeline_spool_bytes"] <= MIB
    assert "StoreNearlyFull" in [each["name"] for each in gateway.status()["breaches"]]
    gateway.restart(kafka_brokers="embedded")
    assert values_by_partition(gateway.messages()) == by_partition(accepted)
    assert gateway.send(bulky(200))["accepted"] == 200, "an empty spool takes any one request"


def test_eviction_drops_the_oldest_counts_them_and_fails_their_job(new_gateway):
    gateway = new_gateway(spool_max_bytes=MIB, spool_when_full="evict-oldest", **nowhere()).start()
    job = gateway.upload(envelopes(10))
    wait_for(lambda: gateway.status()["spool"]["records"] == 10)
    records = bulky(150)
    for record in records:
        gateway.send([record])
        time.sleep(0.002)
    assert gateway.job_end(job)["result_json"]["error_type"] == "records_evicted"
    evicted = int(gateway.metrics()["pipeline_spool_evicted_total"])
    assert gateway.events("spool_evicted") and gateway.metrics()["pipeline_spool_bytes"] <= MIB
    assert gateway.restart(kafka_brokers="embedded").values() == sorted(records[evicted - 10 :])


def test_a_failing_disk_acknowledges_nothing_and_recovers_by_itself(gateway):
    gateway.send(envelopes(3))
    unlimited = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (MIB, unlimited[1]))
    accepted, problem = send_until_refused(gateway)
    assert problem["code"] == "storage_failing"
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, unlimited)
    wait_for(lambda: gateway.request("GET", "/readyz").status == 200)
    assert gateway.values() == sorted(envelopes(3) + accepted)


@pytest.mark.parametrize("reserve, code", [(0, "storage_failing"), (8 * MIB, "disk_full")])
def test_a_really_full_disk(new_disk, new_gateway, reserve, code):
    small_disk = new_disk(24)
    ballast = small_disk / "ballast"
    ballast.write_bytes(bytes(12 * MIB))
    gateway = new_gateway(data_dir=small_disk / "data", disk_reserve_bytes=reserve, **nowhere()).start()
    accepted, problem = send_until_refused(gateway)
    assert problem["code"] == code and gateway.request("GET", "/healthz").status == 200
    assert gateway.crash().status()["spool"]["records"] == len(accepted)
    ballast.unlink()
    subprocess.run(["mount", "-o", "remount,size=128m", small_disk], check=True)
    assert gateway.restart(kafka_brokers="embedded").values() == sorted(accepted)


def test_a_damaged_chunk_is_set_aside_and_its_lane_goes_on(new_gateway):
    gateway = new_gateway(**nowhere()).start()
    records = [envelope(1, {"n": n}) for n in range(3)]
    for record in records:
        gateway.send([record])
    gateway.stop()
    with sqlite3.connect(gateway.data_dir / "spool.db") as spool:
        chunk, sealed = spool.execute("SELECT id, sealed FROM chunks ORDER BY id LIMIT 1 OFFSET 1").fetchone()
        spool.execute(
            "UPDATE chunks SET sealed = ? WHERE id = ?", (sealed[:40] + bytes([sealed[40] ^ 1]) + sealed[41:], chunk)
        )
    spool.close()
    assert [each.value for each in gateway.start(kafka_brokers="embedded").messages()] == [records[0], records[2]]
    assert gateway.metrics()["pipeline_spool_damaged_total"] == 1 and gateway.events("spool_chunk_damaged")
    wait_for(lambda: "SpoolDamaged" in [each["name"] for each in gateway.status()["breaches"]])


def test_a_backlog_follows_a_new_partition_count_in_order(new_gateway):
    gateway = new_gateway(**nowhere()).start()
    records = [envelope(n % 40, {"n": n}) for n in range(3000)]
    gateway.send(records[:1000])
    gateway.crash(partitions=3).send(records[1000:2000])
    gateway.crash(partitions=7, kafka_brokers="embedded").send(records[2000:])
    arrived = values_by_partition(gateway.messages())
    # The sort is stable, so it keeps the order within each fingerprint, which is what is promised.
    assert {p: sorted(found, key=hash_of) for p, found in arrived.items()} == by_partition(
        sorted(records, key=hash_of), 7
    )


def test_disk_space_returns_once_a_backlog_has_drained(new_gateway):
    def spool_size():
        return sum(path.stat().st_size for path in gateway.data_dir.glob("spool.db*"))

    gateway = new_gateway(**nowhere()).start()
    for _ in range(8):
        gateway.send(bulky(500))
    assert spool_size() > 60 * MIB
    gateway.crash(kafka_brokers="embedded").drained()
    wait_for(lambda: spool_size() < 4 * MIB, "the spool to shrink")


def test_a_full_embedded_broker_names_its_remedy_and_drops_only_what_was_read(new_gateway):
    gateway = new_gateway(embedded_max_bytes=MIB, flush_interval_ms=0).start()
    accepted, problem = send_until_refused(gateway)
    assert problem["code"] == "embedded_broker_full" and "--group" in problem["detail"]
    read = []
    while len(read) < len(accepted):
        read += gateway.command("consume", "--group", "reader").stdout.splitlines()
    assert sorted(read) == sorted(accepted)
    gateway.drained().call("PUT", "topics/explain_plans_raw/groups/idle", {"offsets": {"0": 0}}, expect=204)
    gateway.command("consume", "--group", "reader")
    send_until_refused(gateway)
    gateway.command("consume", "--group", "reader")
    gateway.call("DELETE", "topics/explain_plans_raw/groups/idle", expect=204)
    wait_for(lambda: gateway.command("consume", "--group", "reader") and gateway.status()["spool"]["records"] == 0)


def test_full_dead_letters_stop_no_valid_request_and_only_resolved_ones_are_reclaimed(new_gateway):
    gateway = new_gateway(dlq_max_bytes=MIB).start()
    rejected, problem = send_until_refused(gateway, lambda count, start: [each[:-1] for each in bulky(count, start)])
    assert problem["code"] == "dead_letters_full"
    gateway.send(SAMPLES)
    assert gateway.drained().dead_letters()["total"] == len(rejected)
    gateway.post("dead-letters:discard", {"filter": {}})
    again = 0
    while again < 35:
        again += gateway.drained().send([bulky(1)[0][:-1]], expect=422)["rejected"]
    assert gateway.drained().dead_letters()["total"] == again
    wait_for(lambda: gateway.dead_letters(state="all")["total"] * 20_000 <= MIB, "resolved ones to be reclaimed")


def test_below_the_reserve_intake_stops_and_the_backlog_drains(new_gateway):
    gateway = new_gateway(**nowhere()).start()
    gateway.send(records := [envelope(n) for n in range(5)])
    gateway.restart(kafka_brokers="embedded", disk_reserve_bytes="900000GiB")
    assert gateway.send([envelope(9)], expect=503)["code"] == "disk_full"
    assert "`forebay consume`" in gateway.command("drain").err and gateway.values() == sorted(records)
