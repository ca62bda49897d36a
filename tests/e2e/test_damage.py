"""Damage to the files of the data directory is survived, counted and reported."""

import contextlib
import os
import random
import sqlite3
import subprocess

import pytest

from support.common import end, free_port, wait_for
from support.damage import PAGE, Case, flip_bit, zero_page
from support.envelopes import SAMPLES, by_partition, envelope, envelopes, ndjson, schema_for, values_by_partition
from support.gateway import DLQ_TOPIC, TOPIC
from support.mock_kafka import MockKafka

FIRST_SEED = int(os.environ.get("TEST_SEED", 1))
CHANCE = random.Random(1)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + 30))
def test_any_damage_leaves_each_record_delivered_or_counted(new_gateway, seed):
    Case(new_gateway(), seed).run()


def change(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        assert database.execute(statement, values).rowcount != 0


def breaches(gateway):
    return {each["name"]: each for each in gateway.status()["breaches"]}


def assert_reported(gateway, store, lost):
    """In status, metrics, an alert and doctor; and all of that again after a restart."""
    for _ in range(2):
        alert = wait_for(lambda: breaches(gateway).get("SpoolDamaged" if store == "spool" else "StoreDamaged"))
        assert (f"{lost:,} record" if lost else "No record is lost") in alert["summary"]
        assert gateway.metrics()[f'pipeline_records_lost_total{{store="{store}"}}'] == lost
        assert "Healthy" not in gateway.command("status").out
        assert alert["summary"] in gateway.command("doctor", expect=1).out
        gateway.restart()


@pytest.fixture
def backlog(new_gateway):
    """A running gateway whose Kafka is away, and its 600 records."""
    gateway = new_gateway(kafka_brokers=f"127.0.0.1:{free_port()}").start()
    records = [b'{"n":%d,' % n + SAMPLES[n % len(SAMPLES)][1:] for n in range(600)]
    for first in range(0, 600, 20):
        gateway.send(records[first : first + 20])
    return gateway, records


def deliver_the_rest(gateway, records):
    """Returns how many are missing."""
    gateway.start(kafka_brokers="embedded").send([new := envelope(1, {"is": "new"})])
    messages = gateway.messages()
    kept = {message.value for message in messages}
    assert values_by_partition(messages) == by_partition([each for each in [*records, new] if each in kept])
    assert new in kept
    return len(records) + 1 - len(kept)


@pytest.mark.parametrize(
    "name, damage, fewest, most",
    [
        # SQLite itself would drop all that follows the bad frame.
        ("spool.db-wal", lambda path: flip_bit(path, CHANCE, at=path.stat().st_size // 20), 0, 40),
        ("spool.db-wal", lambda path: flip_bit(path, CHANCE, at=17), 0, 0),
        ("spool.db-wal", lambda path: os.truncate(path, path.stat().st_size // 2), 200, 400),
        ("spool.db-wal", os.unlink, 600, 600),
        ("spool.db", lambda path: os.truncate(path, 0), 0, 0),
        ("spool.db", os.unlink, 0, 0),
    ],
    ids=["log flipped", "log header flipped", "log halved", "log removed", "file emptied", "file removed"],
)
def test_a_spool_that_is_damaged_after_a_crash(backlog, name, damage, fewest, most):
    gateway, records = backlog
    gateway.kill()
    damage(gateway.data_dir / name)
    damaged_log = (
        name.endswith("-wal") and (gateway.data_dir / name).exists() and (gateway.data_dir / name).read_bytes()
    )
    missing = deliver_the_rest(gateway, records)
    assert fewest <= missing <= most
    assert_reported(gateway, "spool", missing)
    (kept,) = (gateway.data_dir / "damaged").iterdir()
    assert not damaged_log or (kept / name).read_bytes() == damaged_log


def root_page_of(path, name):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT rootpage - 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone()[0]


@pytest.mark.parametrize(
    "damage, fewest, most",
    [
        (os.unlink, 600, 600),
        (lambda path: zero_page(path, CHANCE, 0), 0, 0),
        (lambda path: zero_page(path, CHANCE, root_page_of(path, "chunks")), 0, 0),
        (lambda path: zero_page(path, CHANCE, root_page_of(path, "lanes")), 0, 0),
        (lambda path: flip_bit(path, CHANCE, at=PAGE * root_page_of(path, "sqlite_autoindex_chunks_1")), 0, 0),
        (lambda path: zero_page(path, CHANCE, 30), 1, 30),
        (lambda path: os.truncate(path, path.stat().st_size - PAGE), 1, 30),
        (lambda path: change(path, "DELETE FROM chunks WHERE rowid = 100"), 1, 20),
        (lambda path: change(path, "UPDATE lanes SET acknowledged = acknowledged + 16 WHERE id = 5"), 0, 0),
    ],
    ids=["removed", "header", "root", "lanes", "index", "leaf", "last page", "row deleted", "lane skips ahead"],
)
def test_a_spool_that_is_damaged_after_a_stop(backlog, damage, fewest, most):
    gateway, records = backlog
    gateway.stop()
    gateway.settings["kafka_brokers"] = "embedded"
    assert "Read whole" in gateway.command("doctor").out
    damage(gateway.data_dir / "spool.db")
    assert "spool.db is damaged" in (told := gateway.command("doctor", expect=1).out) and "start the gateway" in told
    missing = deliver_the_rest(gateway, records)
    assert fewest <= missing <= most
    assert_reported(gateway, "spool", missing)


@pytest.mark.parametrize("pattern", ["spool.db*", "spool.db-wal", "store.db*"])
def test_a_file_that_is_removed_under_a_running_gateway_loses_nothing(backlog, pattern):
    gateway, records = backlog
    gateway.send([b"bad"], expect=422)
    wait_for(lambda: gateway.dead_letters()["total"])
    for path in gateway.data_dir.glob(pattern):
        path.unlink()
    (report,) = wait_for(lambda: gateway.get("damage")["items"])
    assert report["lost_records"] == 0 and "removed" in report["cause"]
    gateway.send([late := envelope(2)])
    gateway.kill()
    assert deliver_the_rest(gateway, [*records, late]) == 0 and gateway.dead_letters()["total"] == 1


def test_a_job_whose_records_were_lost_fails_and_can_be_run_again(backlog):
    gateway, _ = backlog
    job = gateway.upload(uploaded := envelopes(50))
    wait_for(lambda: gateway.status()["spool"]["records"] == 650)
    gateway.stop()
    change(gateway.data_dir / "spool.db", "DELETE FROM chunks WHERE job_ids <> ''")
    assert gateway.start(kafka_brokers="embedded").job_end(job)["result_json"]["error_type"] == "spool_damaged"
    again = {"dataset_id": "plans", "job_kind": "REPARSE", "request_json": {"all": True}}
    gateway.job_end(gateway.post("ingest-jobs", again, expect=201))
    assert set(uploaded) <= set(gateway.values())


def test_a_report_stands_until_it_is_acknowledged(gateway):
    gateway.stop()
    (gateway.data_dir / "spool.db").unlink()
    assert "spool.db: It is missing" in gateway.start().command("damage").out
    assert "1 report acknowledged" in gateway.command("damage", "--acknowledge").out
    assert "Healthy" in gateway.restart().command("status").out and gateway.command("doctor")
    assert gateway.get("audit", action="acknowledge_damage")["total"] == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: change(path, "UPDATE batches SET sealed = zeroblob(length(sealed)) WHERE id = 5"),
        lambda path: change(path, "DELETE FROM batches WHERE id = 5"),
        lambda path: zero_page(path, CHANCE, 20),
        os.unlink,
    ],
    ids=["batch altered", "row deleted", "page zeroed", "removed"],
)
def test_consume_says_what_a_damaged_topic_lacks(gateway, damage):
    records = [b'{"n":%d,' % n + SAMPLES[n % len(SAMPLES)][1:] for n in range(2000)]
    for first in range(0, 2000, 500):
        gateway.send(records[first : first + 500])
        gateway.drained()
    gateway.stop()
    damage(gateway.data_dir / "topics.db")
    assert "topics.db is damaged" in gateway.command("doctor", expect=1).out
    done = gateway.start().command("consume", expect=1)
    printed = done.stdout.splitlines()
    assert set(printed) < set(records) and f"{2000 - len(printed):,} records could not be read" in done.err
    assert damage is os.unlink or len(printed) > 1700
    gateway.command("consume", expect=1)
    assert_reported(gateway, "topics", 2000 - len(printed))


def test_a_groups_offset_cannot_skip_ahead(gateway):
    gateway.send(records := [envelope(1, {"n": n}) for n in range(10)])
    gateway.command("consume", "--group", "readers", "--limit", "3")
    gateway.stop()
    change(gateway.data_dir / "topics.db", "UPDATE group_offsets SET next_offset = 7 WHERE next_offset = 3")
    assert gateway.start().command("consume", "--group", "readers").stdout == ndjson(records[3:])


def test_a_lost_store_keeps_its_tokens_schemas_and_uploads(gateway):
    kept, revoked = gateway.new_token("ingest"), gateway.new_token("ingest", name="revoked")
    gateway.command("token", "revoke", "revoked")
    gateway.call("PUT", "schemas/v3", schema_for("v3"))
    gateway.send([b"bad"] * 7, expect=422)
    upload = gateway.job_end(gateway.upload(envelopes(2)))
    gateway.drained().stop()
    (gateway.data_dir / "store.db").unlink()
    assert_reported(gateway.start(), "store", 7)
    gateway.send([envelope(plan_version="v3")], token=kept)
    gateway.send([envelope()], token=revoked, expect=401)
    assert [(each["id"], each["tenant_id"]) for each in gateway.get("files")["items"]] == [
        (upload["file_id"], "recovered")
    ]


def test_a_damaged_payload_is_reported_as_that_and_keeps_its_reason(new_gateway, either_store, request):
    gateway = new_gateway(**either_store).start()
    damaged = gateway.send(records := envelopes(3, plan_version="v3"), expect=422)["rejections"][1]["dead_letter_id"]
    gateway.drained().stop()
    statement = "UPDATE dead_letter_payloads SET sealed = substr(sealed, 2) WHERE id = 2 * 128"
    if either_store:
        request.getfixturevalue("postgres").sql(either_store["database_url"], statement)
    else:
        change(gateway.data_dir / "store.db", statement)
        assert "payload" in gateway.command("doctor", expect=1).out
    gateway.start().call("PUT", "schemas/v3", schema_for("v3"))
    result = gateway.replay()["result_json"]
    assert (result["replayed"], result["failed"], result["failures"][0]["reason"]) == (2, 1, "payload_damaged")
    letter = gateway.get(f"dead-letters/{damaged}")
    assert (letter["state"], letter["reason"], letter["claimed"]) == ("open", "unknown_plan_version", False)
    assert_reported(gateway, "store", 1)
    gateway.post(f"dead-letters/{damaged}:resubmit", records[1], expect=202)
    assert gateway.values() == sorted(records)


def test_a_sync_that_fails_is_answered_as_unknown_and_a_keyed_retry_stores_once(gateway):
    failing = ["-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO", "-o", "/dev/null"]
    gateway.send([envelope(0)])
    gateway.drained()
    for number, recover in [(1, lambda strace: end(strace, 2)), (2, lambda strace: gateway.crash())]:
        key = {"Idempotency-Key": str(number)}
        with subprocess.Popen(
            ["strace", "-f", *failing, "-p", str(gateway.process.pid)], stderr=subprocess.PIPE
        ) as strace:
            assert b"attached" in strace.stderr.readline()
            detail = gateway.send([envelope(number)], headers=key, expect=503)["detail"]
            recover(strace)
        assert "not known whether" in detail and "othing was stored" not in detail
        gateway.send([envelope(number)], headers=key)
    assert gateway.values() == sorted(envelopes(3))


def test_a_damaged_index_of_the_store_deletes_no_upload(backlog):
    gateway, _ = backlog
    files = {gateway.upload([envelope(n)])["file_id"] for n in range(5)}
    gateway.stop()
    store = gateway.data_dir / "store.db"
    start = PAGE * root_page_of(store, "files_by_holder")
    with contextlib.closing(sqlite3.connect(store)) as database:
        (holder,) = database.execute("SELECT holder FROM files").fetchone()
    # The last entry in the page's bytes is the first in its order.
    flip_bit(store, CHANCE, at=store.read_bytes().rindex(holder.encode(), start, start + PAGE) + 1)
    gateway.start()
    wait_for(lambda: gateway.get("damage")["items"])
    gateway.restart(kafka_brokers="embedded")
    assert {gateway.job_end(job)["status"] for job in gateway.get("ingest-jobs")["items"]} == {"SUCCEEDED"}
    assert set(os.listdir(gateway.data_dir / "uploads")) == files


def test_an_upload_whose_row_is_lost_is_known_by_its_job(gateway):
    gateway.job_end(gateway.upload(envelopes(2), token=gateway.new_token("ingest", tenant_id="acme")))
    (before,) = gateway.get("files")["items"]
    gateway.stop()
    zero_page(store := gateway.data_dir / "store.db", CHANCE, root_page_of(store, "files"))
    gateway.start()
    (report,) = wait_for(lambda: gateway.get("damage")["items"])
    (after,) = gateway.get("files")["items"]
    assert (after["id"], after["tenant_id"], after["dataset_id"]) == (before["id"], "acme", "plans")
    assert after["ingested_at"] and report["lost_uploads"] == 0


def test_what_doctor_finds_the_next_start_repairs(gateway):
    gateway.send(envelopes(200))
    gateway.drained().stop()
    change(gateway.data_dir / "topics.db", "UPDATE batches SET sealed = zeroblob(length(sealed)) WHERE id = 5")
    assert "topics.db is damaged" in gateway.command("doctor", expect=1).out
    assert gateway.start().get("damage")["items"][0]["lost_records"] > 0
    gateway.command("damage", "--acknowledge")
    gateway.stop()
    assert "Read whole" in gateway.command("doctor").out


def test_topics_that_are_out_of_use_may_be_deleted(gateway):
    gateway.stop()
    (gateway.data_dir / "topics.db").unlink()
    with MockKafka({TOPIC: 12, DLQ_TOPIC: 1}) as kafka:
        gateway.settings["kafka_brokers"] = kafka.brokers
        assert "topics.db" not in gateway.command("doctor", expect=None).out


def test_a_high_water_mark_that_is_removed_comes_back(backlog):
    gateway, records = backlog
    (mark := gateway.data_dir / "high-water.spool").unlink()
    wait_for(mark.exists)
    gateway.send([late := envelope(2)])
    gateway.kill()
    os.truncate(log := gateway.data_dir / "spool.db-wal", log.stat().st_size // 2)
    assert (missing := deliver_the_rest(gateway, [*records, late])) > 0
    assert_reported(gateway, "spool", missing)


def test_lanes_of_an_earlier_partition_count_do_not_come_back(gateway):
    for first in range(0, 1800, 20):
        gateway.send([b'{"n":%d,' % n + SAMPLES[n % len(SAMPLES)][1:] for n in range(first, first + 20)])
    gateway.drained().restart(partitions=16).stop()
    with open(gateway.data_dir / "spool.db", "r+b") as file:
        file.write(bytes(100))
    assert len(gateway.start().values()) == 1800
    assert_reported(gateway, "spool", 0)
