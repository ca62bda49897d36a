"""Nothing grows outside a cap, and a store that was full takes records again."""

import base64
import contextlib
import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support.common import end, free_port, wait_for
from support.envelopes import envelope, envelopes, ndjson

MIB = 1 << 20


def incompressible(count, size=50_000, **fields):
    return [
        envelope(n, {"noise": base64.b64encode(os.urandom(size * 3 // 4)).decode()}, **fields) for n in range(count)
    ]


def size_of(gateway, pattern):
    return sum(path.stat().st_size for path in gateway.data_dir.glob(pattern))


def read_everything(gateway):
    """As a consumer that keeps up, without the cost of printing each record."""
    path = f"topics/{gateway.topic}"
    ends = {str(each["partition"]): each["end_offset"] for each in gateway.get(path)["partitions"]}
    gateway.call("PUT", f"{path}/groups/readers", {"offsets": ends}, expect=204)
    return sum(ends.values())


def test_ten_times_the_disk_passes_through_the_embedded_broker(new_disk, new_gateway):
    gateway = new_gateway(data_dir=new_disk(600) / "data").start()
    body = ndjson(incompressible(200))
    requests = 6000 * MIB // len(body) + 1
    for _ in range(requests):
        gateway.send(body)
        read_everything(gateway)
    assert read_everything(gateway.drained()) == requests * 200
    assert gateway.status()["breaches"] == []


def test_damaged_topics_that_fill_the_disk_are_repaired_without_what_was_read(new_disk, new_gateway):
    gateway = new_gateway(data_dir=new_disk(600) / "data").start()
    body = ndjson(incompressible(200))
    for _ in range(600 * MIB // len(body)):
        gateway.send(body)
        read_everything(gateway)
    read_everything(gateway.drained())
    gateway.send(unread := [envelope(1, {"n": n}) for n in range(10)])
    gateway.drained().command("consume", "--group", "readers", "--limit", "3")
    gateway.stop()
    assert size_of(gateway, "topics.db") > 128 * MIB
    with open(gateway.data_dir / "topics.db", "r+b") as file:
        file.write(bytes(100))
    with open(gateway.data_dir / "ballast", "wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(gateway.data_dir).free - 100 * MIB)
    gateway.start()
    (gateway.data_dir / "ballast").unlink()
    assert gateway.command("consume", "--group", "readers").stdout == ndjson(unread[3:])
    assert gateway.get("damage")["items"][0]["lost_records"] == 0


def test_a_disk_that_others_fill_gets_back_what_each_store_can_spare(new_disk, new_gateway):
    disk = new_disk(600)
    gateway = new_gateway(data_dir=disk / "data").start()
    gateway.job_end(gateway.upload(incompressible(600)))
    gateway.send(incompressible(600, plan_version="v9"), expect=422)
    gateway.drained().post("dead-letters:discard", {"filter": {}})
    read_everything(gateway)
    gateway.send([unread := envelope(1), b"open"], expect=207)
    assert min(size_of(gateway.drained(), each) for each in ("uploads/*", "store.db*", "topics.db*")) > 25 * MIB

    with open(disk / "ballast", "wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(disk).free - 200 * MIB)
    wait_for(lambda: sum(size_of(gateway, each) for each in ("uploads/*", "store.db*", "topics.db*")) < 4 * MIB)
    gateway.send([envelope(2)])
    assert unread in gateway.values() and gateway.dead_letters()["total"] == 1


def test_a_gateway_whose_disk_was_full_of_unread_records_goes_on_once_they_are_read(new_disk, new_gateway):
    gateway = new_gateway(data_dir=new_disk(600) / "data").start()
    body = ndjson(incompressible(200))
    wait_for(lambda: gateway.request("POST", "plans", body).status == 503, "a full disk", interval=0)
    with gateway.spawn("consume", "--group", "readers", "--follow", stdout=subprocess.DEVNULL) as consumer:
        try:
            wait_for(
                lambda: gateway.request("GET", "/readyz").status == 200 and size_of(gateway, "topics.db") < 250 * MIB
            )
        finally:
            end(consumer)
    gateway.send(body)


def test_purging_makes_room_for_dead_letters_while_kafka_is_away(new_gateway):
    gateway = new_gateway(dlq_max_bytes=MIB, kafka_brokers=f"127.0.0.1:{free_port()}").start()
    batch = incompressible(4, plan_version="v9")
    for _ in range(3):
        wait_for(lambda: gateway.request("POST", "plans", ndjson(batch)).status == 503, "the cap", interval=0)
        wait_for(lambda: gateway.status()["dead_letters"]["to_store"] == 0)
        assert gateway.post("dead-letters:discard", {"filter": {}})["count"] >= 8
        gateway.post("dead-letters:purge", {"filter": {}})
        gateway.send(batch, expect=422)


def test_the_answers_to_keyed_requests_are_bounded_in_bytes_and_still_repeat(new_gateway):
    def send(number):
        return gateway.request("POST", "plans", body, {"Idempotency-Key": str(number)})

    gateway, body = new_gateway().start(), b"bad\n" * 100
    with ThreadPoolExecutor(4) as senders:
        first = list(senders.map(send, range(1500)))
    assert {reply.status for reply in first} == {422} and sum(len(reply.body) for reply in first) > 20 * MIB
    gateway.drained().restart()
    for number in (0, 1499):
        assert ((again := send(number)).body, again.headers["Idempotent-Replayed"]) == (first[number].body, "true")
    gateway.stop()
    with contextlib.closing(sqlite3.connect(gateway.data_dir / "spool.db")) as spool:
        assert spool.execute("SELECT sum(length(answer)) FROM idempotency_keys").fetchone()[0] < 9 * MIB


def test_no_job_is_made_on_a_full_disk(gateway):
    gateway.job_end(gateway.upload([b"bad", envelope()]))
    gateway.restart(disk_reserve_bytes="900000GiB")
    for path, body in [
        ("ingest-jobs", {"dataset_id": "plans", "job_kind": "DESCRIBE_PASS"}),
        ("dead-letters:replay", {"filter": {}}),
    ]:
        assert gateway.post(path, body, expect=503)["code"] == "disk_full"


def test_a_tenant_whose_dead_letters_are_purged_leaves_no_totals(new_gateway, either_store, request):
    gateway = new_gateway(**either_store).start()
    for tenant in range(50):
        gateway.send([b"bad", *envelopes(1, plan_version="v9")], headers={"X-Tenant-Id": f"t{tenant}"}, expect=422)
    gateway.drained().post("dead-letters:discard", {"filter": {"reason": "malformed_json"}})
    assert gateway.post("dead-letters:purge", {"filter": {}})["count"] == 50
    gateway.stop()
    count = "SELECT count(*) FROM dead_letter_totals"
    if either_store:
        assert request.getfixturevalue("postgres").sql(either_store["database_url"], count) == "50"
    else:
        with contextlib.closing(sqlite3.connect(gateway.data_dir / "store.db")) as store:
            assert store.execute(count).fetchone() == (50,)
