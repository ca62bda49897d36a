import datetime
import gzip
import json
import os
import random
import socket
import time

import pytest

from support.common import free_port, run, wait_for
from support.envelopes import (
    SAMPLES,
    by_partition,
    envelope,
    envelopes,
    hash_of,
    ndjson,
    schema_for,
    values_by_partition,
)
from support.gateway import form

JOB_FIELDS = set(
    "id ingest_job_id tenant_id workspace_id dataset_id table_id file_id snapshot_id job_kind status attempts "
    "request_json result_json created_at started_at finished_at elapsed_ms progress gateway_id".split()
)


@pytest.fixture
def gateway(new_gateway, either_store):
    return new_gateway(**either_store).start()


def run_job(gateway, kind, **request):
    created = gateway.post(
        "ingest-jobs", {"dataset_id": "plans", "job_kind": kind, "request_json": request}, expect=201
    )
    return gateway.job_end(created)["result_json"]


def stored_files(gateway):
    return list((gateway.data_dir / "uploads").iterdir())


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda data: run("zstd", "-c", input=data)], ids=["plain", "gzip", "zstd"]
)
def test_an_upload_is_ingested_in_order(gateway, pack):
    records = SAMPLES * 20
    reply = gateway.request("POST", "datasets/nightly/files:async", *form(("file", pack(ndjson([*records, b"bad"])))))
    assert (reply.status, reply.json.keys()) == (202, {"job_id", "file_id", "dataset_id", "status"})
    gateway.job_end(reply.json)
    job = gateway.get(reply.headers["Location"])
    assert job.keys() == JOB_FIELDS and job["request_json"] == {"actor": "operator", "dataset_name": "nightly"}
    assert (job["status"], job["result_json"]) == ("SUCCEEDED", {"accepted": len(records), "rejected": 1})
    assert gateway.status()["spool"]["records"] == 0, "it succeeded before the broker had all"
    assert values_by_partition(messages := gateway.messages()) == by_partition(records)
    assert {each.headers["forebay-job-id"] for each in messages} == {job["id"]}
    assert gateway.dead_letters(job_id=job["id"])["total"] == 1
    assert [each["event"] for each in gateway.get(f"ingest-jobs/{job['id']}/events")["items"]] == [
        "created",
        "started",
        "succeeded",
    ]
    assert gateway.get("ingest-jobs", status="SUCCEEDED", kind="PARSE_AND_INGEST", dataset_id="nightly")["total"] == 1
    assert gateway.post(f"ingest-jobs/{job['id']}:cancel")["status"] == "SUCCEEDED"


def test_a_bad_upload_names_its_cause_and_is_kept_only_after_its_202(gateway):
    assert gateway.upload(b"", expect=400)["code"] == "empty_file"
    assert "spreadsheet" in gateway.upload(b"PK\x03\x04" + os.urandom(3 << 20), expect=415)["detail"]
    assert (
        "8 to 512"
        in gateway.upload(SAMPLES, expect=422, callback_url="http://127.0.0.1:1/", callback_secret="short")["detail"]
    )
    assert "-F file=" in gateway.post("datasets/plans/files:async", ndjson(SAMPLES), expect=415)["detail"]
    body, headers = form(("file", ndjson(SAMPLES * 20)))
    assert "cut off" in gateway.post("datasets/plans/files:async", body[:-30], headers=headers, expect=400)["detail"]
    with socket.create_connection(("127.0.0.1", gateway.port)) as connection:
        head = (
            f"POST /api/v1/datasets/plans/files:async HTTP/1.1\r\nHost: g\r\nAuthorization: Bearer {gateway.token}\r\n"
        )
        head += f"Content-Type: {headers['Content-Type']}\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body[: len(body) // 2])
        connection.shutdown(socket.SHUT_WR)
        assert b"incomplete_request" in connection.makefile("rb").read()

    csv = b"query_hash,plan\n" + b"abc,def\n" * 50_000
    for content, cause in [
        (csv, "not_envelopes"),
        (b"\n\n", "empty_file"),
        (gzip.compress(b"{}")[:12], "broken_compression"),
    ]:
        job = gateway.job_end(gateway.upload(content))
        assert (job["status"], job["result_json"]["error_type"]) == ("FAILED", cause)
        assert "Nothing from it was sent" in job["result_json"]["message"]
    files = gateway.get("files")["items"]
    assert len(files) == len(stored_files(gateway)) == 3 and all(each["unreadable_at"] for each in files)
    assert gateway.dead_letters()["total"] == len(gateway.messages()) == 0


def test_an_unreadable_upload_is_the_first_to_give_way(new_gateway):
    def upload(content):
        return gateway.job_end(gateway.upload(content))["file_id"]

    def noise():
        return os.urandom(100_000).hex()

    gateway = new_gateway(uploads_max_bytes=500_000).start()
    ingested, unreadable = upload([envelope(1, {"noise": noise()})]), upload(noise().encode())
    assert {each["id"] for each in gateway.get("files")["items"]} == {ingested, unreadable}
    newest = upload([envelope(2, {"noise": noise()})])
    assert {each["id"] for each in gateway.get("files")["items"]} == {ingested, newest}


def test_a_file_with_a_record_over_the_limit_fails_there_and_keeps_what_came_before(gateway):
    job = gateway.job_end(gateway.upload(gzip.compress(envelope() + b'\n{"a":"' + b"x" * (65 << 20), 1)))
    assert job["result_json"]["error_type"] == "record_too_large" and "line 2" in job["result_json"]["message"]
    assert len(stored_files(gateway)) == 1 and len(gateway.messages()) == 1


@pytest.mark.parametrize("purged", [False, True], ids=["discarded", "purged"])
def test_a_reparse_of_all_leaves_out_what_was_discarded(gateway, purged):
    good, unwanted, wanted = envelope(0), envelope(1, plan_version="v3"), envelope(2, plan_version="v3")
    gateway.job_end(gateway.upload([good, unwanted, wanted]))
    gateway.post("dead-letters:discard", {"filter": {"query_hash": json.loads(unwanted)["query_hash"]}})
    if purged:
        assert gateway.post("dead-letters:purge", {"filter": {}})["count"] == 1
    gateway.call("PUT", "schemas/v3", schema_for("v3"))
    request = {"dataset_id": "plans", "job_kind": "REPARSE", "request_json": {"all": True}}
    assert gateway.job_end(gateway.post("ingest-jobs", request, expect=201))["status"] == "SUCCEEDED"
    assert gateway.values() == sorted([good, good, wanted])


def test_the_kinds_that_send_nothing(gateway):
    records = [b'{"sql":"private",' + each[1:] for each in [*SAMPLES, *[SAMPLES[0]] * 40]]
    gateway.job_end(gateway.upload([*records, envelope(plan_version="v9")]))
    described = run_job(gateway, "DESCRIBE_PASS")
    assert described["by_engine"] == {
        "(none)": 1,
        **{e: sum(json.loads(r)["engine"] == e for r in records) for e in ("mysql", "postgresql")},
    }
    assert described["by_rejection"] == {"unknown_plan_version": 1} and described["size_bytes"]["max"] == max(
        map(len, records)
    )
    times = [datetime.datetime.fromisoformat(json.loads(each)["execution_timestamp"].upper()) for each in records]
    assert [datetime.datetime.fromisoformat(described["time_range"][end]) for end in ("first", "last")] == [
        min(times),
        max(times),
    ]
    relation = run_job(gateway, "RELATION_PASS", partitions=5)
    assert relation["records_by_partition"] == [len(by_partition(records, 5)[n]) for n in range(5)]
    assert (relation["hottest"][0]["query_hash"], relation["hottest"][0]["records"]) == (hash_of(SAMPLES[0]), 41)
    sample = run_job(gateway, "SAMPLE_REFRESH", size=7)["sample"]
    standard = ("query_hash", "execution_timestamp", "plan_version", "engine")
    stripped = [{k: v for k, v in json.loads(each).items() if k in standard} for each in records]
    assert len(sample) == 7 and all(each in stripped for each in sample)
    assert len(gateway.messages()) == len(records)
    gateway.post("ingest-jobs", {"dataset_id": "other", "job_kind": "REPARSE"}, expect=404)


def test_reparse_sends_what_was_rejected_and_with_all_everything_under_the_same_ids(gateway):
    job = gateway.job_end(gateway.upload(envelopes(5, plan_version="v3") + envelopes(3, 5, plan_version="v4")))
    assert job["result_json"]["error_type"] == "no_valid_records"
    gateway.call("PUT", "schemas/v3", schema_for("v3"))
    assert {"replayed": 5, "failed": 3, "accepted": 0}.items() <= run_job(gateway, "REPARSE").items()
    gateway.call("PUT", "schemas/v4", schema_for("v4"))
    assert {"replayed": 3, "accepted": 5}.items() <= run_job(gateway, "REPARSE", all=True).items()
    messages = gateway.messages()
    assert len(messages) == 13 and len({(each.value, each.headers["forebay-record-id"]) for each in messages}) == 8
    assert gateway.dead_letters()["total"] == 0


def test_a_cancelled_job_stops_and_reparse_reads_on(new_gateway, either_store, receiver):
    gateway = new_gateway(kafka_brokers=f"127.0.0.1:{free_port()}", spool_max_bytes="1MiB", **either_store).start()
    records = envelopes(20_000)
    job = gateway.upload(records, callback_url=receiver.url())
    wait_for(lambda: gateway.status()["spool"]["records"])
    gateway.send([live := envelope(-1)])
    gateway.call("DELETE", "files/" + job["file_id"], expect=409)
    assert gateway.post(f"ingest-jobs/{job['job_id']}:cancel")["status"] == "CANCELLED"
    assert receiver.wait()[0].headers["X-Flyquery-Event"] == "ingest.cancelled"
    assert gateway.job_end(job)["progress"]["phase"] == "ended"
    sent = gateway.job_end(job)["result_json"]["accepted"]
    assert 0 < sent == len(gateway.restart(kafka_brokers="embedded", spool_max_bytes=None).messages()) - 1 < 20_000

    assert job["file_id"] in gateway.command("drain", expect=1).out
    gateway.send([live], expect=503)
    assert gateway.request("GET", "/readyz").status == 503
    assert run_job(gateway, "REPARSE")["accepted"] == 20_000 - sent
    gateway.command("drain")
    assert gateway.values() == sorted([*records, live])
    gateway.call("DELETE", "files/" + job["file_id"], expect=204)
    assert stored_files(gateway) == []


def test_kill_9_during_jobs_repeats_no_record_and_loses_no_callback(new_gateway, either_store, receiver):
    gateway = new_gateway(
        flush_interval_ms=5, spool_max_bytes="1MiB", callback_request_timeout_s=1, **either_store
    ).start()
    chance, records, jobs = random.Random(5), [], []
    for count in [15_000, 1, 50, 1, 300, 1, 1, 20, 5000, 1, 1, 1]:
        jobs.append(gateway.upload(batch := envelopes(count, len(records)), callback_url=receiver.url()))
        records += batch
        time.sleep(chance.uniform(0, 0.06))
        gateway.crash()
        for job in gateway.get("ingest-jobs", status="SUCCEEDED")["items"]:
            assert gateway.get(f"ingest-jobs/{job['id']}/callbacks")["total"] == 1
    ended = [gateway.job_end(job) for job in jobs]
    assert (
        sum(job["result_json"]["accepted"] for job in ended) == len(records)
        and max(job["attempts"] for job in ended) > 1
    )
    assert values_by_partition(gateway.messages()) == by_partition(records)
    wait_for(lambda: {post.headers["X-Flyquery-Job-Id"] for post in receiver.posts} == {job["id"] for job in ended})


def test_a_repeat_under_its_key_makes_no_second_job(gateway):
    key = {"Idempotency-Key": "once"}
    first = gateway.upload(SAMPLES, headers=key)
    gateway.job_end(first)
    assert gateway.crash().upload(SAMPLES, headers=key) == first
    gateway.upload(SAMPLES[1:], headers=key, expect=409)
    request, key = {"dataset_id": "plans", "job_kind": "DESCRIBE_PASS"}, {"Idempotency-Key": "twice"}
    assert len({gateway.post("ingest-jobs", request, headers=key, expect=201)["id"] for _ in range(2)}) == 1
    assert gateway.get("ingest-jobs")["total"] == 2 and len(stored_files(gateway)) == 1


def test_full_uploads_reclaim_only_what_was_ingested(new_gateway):
    def noise():
        return [envelope(plan={"noise": os.urandom(200_000).hex()})]

    gateway = new_gateway(uploads_max_bytes="1MiB").start()
    ids = [gateway.job_end(gateway.upload(noise()))["file_id"] for _ in range(4)]
    assert [each["id"] for each in gateway.get("files")["items"]] == [ids[3], ids[2]]
    gateway.restart(kafka_brokers=f"127.0.0.1:{free_port()}")
    gateway.upload(noise()), gateway.upload(noise())
    assert "uploads_max_bytes" in gateway.upload(noise(), expect=503)["detail"] and len(stored_files(gateway)) == 2


def test_the_jobs_commands(new_gateway, tmp_path, receiver):
    gateway, path = new_gateway().start(), tmp_path / 'plans "é".ndjson'
    path.write_bytes(ndjson([*SAMPLES, b"bad"]))
    submit = ["jobs", "submit", path, "--wait", "--callback-url", receiver.url()]
    job = gateway.command_json(*submit, expect=3, FOREBAY_CALLBACK_SECRET="a long secret")
    assert (
        "X-Flyquery-Signature" in receiver.wait()[0].headers and gateway.get("files")["items"][0]["name"] == path.name
    )
    assert "60 accepted, 1 rejected" in gateway.command("jobs", "list").out
    assert "succeeded" in gateway.command("jobs", "show", job["id"]).out
    relation = gateway.command_json("jobs", "submit", "--kind", "RELATION_PASS", "--request", "partitions=3", "--wait")
    assert relation["result_json"]["partitions"] == 3
    assert "unchanged" in gateway.command("jobs", "cancel", job["id"]).out
    assert "no job" in gateway.command("jobs", "show", "nonsense", expect=1).err
    gateway.command("jobs", "submit", expect=2)


def test_an_upload_larger_than_the_cap_is_taken_when_nothing_else_is_kept(new_gateway):
    gateway = new_gateway(uploads_max_bytes="1MiB").start()
    for _ in range(2):
        job = gateway.job_end(gateway.upload([envelope(plan={"noise": os.urandom(1 << 20).hex()})]))
        assert job["status"] == "SUCCEEDED" and len(stored_files(gateway)) == 1


def test_envelopes_without_a_fingerprint_under_a_heading_become_dead_letters(new_gateway):
    gateway = new_gateway().start()
    job = gateway.job_end(gateway.upload([b"# export", *envelopes(3, query_hash=None)]))
    assert (job["result_json"]["error_type"], job["result_json"]["rejected"]) == ("no_valid_records", 4)
