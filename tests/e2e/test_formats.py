"""Opens the data that each release wrote. support/format_fixtures.py writes it."""

import base64
import datetime
import hmac
import json
import re

import pytest

from support.common import ROOT, run, wait_for
from support.envelopes import by_partition, envelope, values_by_partition
from support.format_fixtures import FORMATS, ReceiverAt, dump, running
from support.gateway import DLQ_TOPIC, TOPIC

RELEASES = sorted(path.name for path in FORMATS.iterdir())


def records(texts):
    return [text.encode(errors="surrogateescape") for text in texts]


@pytest.fixture
def unpack(request, new_gateway):
    """Gives a gateway that is not yet started, and what it must find."""

    def unpacked(release, store):
        source = FORMATS / release / store
        gateway = new_gateway(kafka_brokers="embedded")
        run("tar", "-xzf", source.with_suffix(".tar.gz"), "-C", gateway.directory)
        if store == "postgresql":
            postgres = request.getfixturevalue("postgres")
            gateway.settings["database_url"] = url = postgres.new_database()
            postgres.psql(url, script=source.with_suffix(".sql").read_bytes())
        return gateway, json.loads(source.with_suffix(".json").read_text())

    return unpacked


def check_topics(gateway, expected):
    assert gateway.job_end(expected["unfinished_job"])["status"] == "SUCCEEDED"
    assert values_by_partition(gateway.messages()) == by_partition(records(expected["delivered"] + expected["backlog"]))
    assert gateway.values(DLQ_TOPIC) == sorted(records(sum(expected["dead_letters"].values(), [])))
    assert gateway.get(f"topics/{TOPIC}/groups/readers")["offsets"] == expected["group_offsets"]


def check_dead_letters(gateway, expected):
    for state, payloads in expected["dead_letters"].items():
        items = gateway.dead_letters(state=state)["items"]
        found = [gateway.request("GET", f"dead-letters/{item['id']}/payload").body for item in reversed(items)]
        assert found == records(payloads)
    result = gateway.replay(filter={"reason": "unknown_plan_version"}, set={"plan_version": "v1"})["result_json"]
    assert (result["replayed"], result["failed"]) == (1, 0)


def check_upload(gateway, expected):
    job = expected["job"]
    assert gateway.get("ingest-jobs/" + job["id"]).items() >= job.items()
    before = gateway.values()
    request = {"dataset_id": job["dataset_id"], "job_kind": "REPARSE", "request_json": {"all": True}}
    assert gateway.job_end(gateway.post("ingest-jobs", request, expect=201))["status"] == "SUCCEEDED"
    assert gateway.values() == sorted(before + records(expected["uploaded"]))


def check_callback(gateway, expected, receiver):
    (row,) = gateway.get("callbacks")["items"]
    now = datetime.datetime.now(datetime.timezone.utc)
    if row["status"] == "PENDING" and datetime.datetime.fromisoformat(row["next_attempt_at"]) > now:
        # This clock is behind the one that wrote the fixture. Otherwise it is overdue, and goes out by itself.
        gateway.post(f"callbacks/{row['id']}:redeliver")
    wait_for(lambda: gateway.get("callbacks", status="DELIVERED")["items"], "the delivery")
    assert [attempt["status_code"] for attempt in gateway.get(f"callbacks/{row['id']}/attempts")["items"]] == [503, 200]

    (post,), callback = receiver.posts, expected["callback"]
    secret = callback["secret"].encode()
    signed = f"{row['id']}.{post.headers['webhook-timestamp']}.".encode() + post.body
    headers = {
        **callback["headers"],
        "X-Flyquery-Signature": "sha256=" + hmac.digest(secret, post.body, "sha256").hex(),
        "webhook-signature": "v1," + base64.b64encode(hmac.digest(secret, signed, "sha256")).decode(),
    }
    assert post.body.decode() == callback["body"] and {name: post.headers[name] for name in headers} == headers


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
@pytest.mark.parametrize("release", RELEASES)
def test_the_data_of_a_release_opens_whole(unpack, release, store):
    gateway, expected = unpack(release, store)
    with ReceiverAt(expected["callback"]["port"]) as receiver, running(gateway):
        check_topics(gateway, expected)
        check_dead_letters(gateway, expected)
        check_upload(gateway, expected)
        check_callback(gateway, expected, receiver)
        assert gateway.get("whoami", token=expected["viewer_token"])["role"] == "viewer"
        assert gateway.request("GET", "schemas/v3").body.decode() == expected["schema"]
        assert gateway.get("audit", action="discard")["total"] == 1
        assert gateway.status()["spool"]["damaged_total"] == 0


# test_startup.py does the same to spool.db, topics.db and store.db.
def test_a_newer_data_directory_is_refused_untouched(gateway):
    def contents():
        return {path: path.read_bytes() for path in gateway.data_dir.rglob("*") if path.is_file()}

    gateway.stop()
    identity = gateway.data_dir / "identity.json"
    identity.write_text(json.dumps({**json.loads(identity.read_text()), "format": 999}))
    before = contents()
    assert "newer Forebay" in gateway.command("--serve", expect=1).err
    assert contents() == before


@pytest.mark.parametrize("known", [True, False], ids=["its own gateway", "a new gateway"])
def test_a_newer_postgresql_store_is_reported_and_left_untouched(new_gateway, fleet, postgres, known):
    """The gateway still starts and spools, as it does while the store is away."""
    first, url = new_gateway(**fleet).start(), fleet["database_url"]
    first.stop()
    postgres.sql(url, "UPDATE forebay_format SET version = 999")
    before = dump(postgres, url)

    gateway = (first if known else new_gateway(**fleet)).start()
    gateway.send([envelope(), b'{"bad'], expect=207)
    assert "newer Forebay" in gateway.post("tokens", {"role": "viewer"}, expect=503)["detail"]
    wait_for(lambda: "newer Forebay" in json.dumps(gateway.problems()), "the problem to be reported")
    gateway.stop()
    assert dump(postgres, url) == before


def test_migrations_add_only_columns_that_a_repair_can_leave_null():
    """Rows from before the migration lack the column, and a repair reads them page by page."""
    sql = "".join(path.read_text() for path in (ROOT / "schemas" / "sql").glob("*.sql"))
    added = re.findall(r"ADD COLUMN[^;]*", sql, re.IGNORECASE)
    assert added and not [column for column in added if re.search("NOT NULL|DEFAULT", column, re.IGNORECASE)]
