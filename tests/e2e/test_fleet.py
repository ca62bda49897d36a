import collections
import os
import random
import subprocess
import time

import pytest

from support.common import BINARY, end, free_port, wait_for
from support.envelopes import envelope, envelopes, schema_for
from support.pgbouncer import PgBouncer


@pytest.fixture(params=["direct", "pgbouncer"])
def fleet(request, fleet, postgres):
    if request.param == "direct":
        yield fleet
        return
    with PgBouncer(postgres) as pooler:
        yield {**fleet, "database_url": pooler.url(fleet["database_url"])}


@pytest.fixture
def pair(new_gateway, fleet):
    return new_gateway(gateway_id="a", **fleet).start(), new_gateway(gateway_id="b", **fleet).start()


def test_gateways_show_run_and_cancel_each_others_jobs(new_gateway, fleet, kafka, receiver):
    shared = {**fleet, **kafka.settings()}
    a, b = new_gateway(gateway_id="a", **shared).start(), new_gateway(gateway_id="b", **shared).start()
    assert b.job_end(a.upload(envelopes(100)))["status"] == "SUCCEEDED"
    described = b.job_end(b.post("ingest-jobs", {"dataset_id": "plans", "job_kind": "DESCRIBE_PASS"}, expect=201))
    assert (described["gateway_id"], described["result_json"]["records"]) == ("a", 100)

    b.send(envelopes(500, plan=[]), expect=422)
    replay = b.drained().post(
        "dead-letters:replay", {"filter": {}, "set": {"plan_version": "v2"}, "rate": 20}, expect=201
    )
    wait_for(lambda: a.dead_letters(state="replayed")["total"])
    assert a.post(f"ingest-jobs/{replay['id']}:cancel")["status"] == "CANCELLED"
    time.sleep(1.5)
    replayed = a.dead_letters(state="replayed")["total"]
    time.sleep(0.5)
    assert a.dead_letters(state="replayed")["total"] == replayed == len(kafka.messages(b.drained().topic)) - 100 < 500

    a.kill()
    orphan = b.post(
        "ingest-jobs", {"dataset_id": "plans", "job_kind": "REPARSE", "callback": {"url": receiver.url()}}, expect=201
    )
    b.post(f"ingest-jobs/{orphan['id']}:cancel")
    assert receiver.wait()[0].headers["X-Flyquery-Event"] == "ingest.cancelled"


def test_without_postgresql_intake_goes_on_and_all_recovers(pair, postgres):
    a, b = pair
    token = a.new_token("ingest")
    a.call("PUT", "schemas/v3", schema_for("v3"))
    v3 = envelope(plan_version="v3")
    wait_for(lambda: b.request("POST", "plans:validate", v3, token=token).status == 202, "the token and the schema", 5)

    postgres.stop()
    b.crash().send([v3, b"bad"], token=token, expect=207)
    for gateway in pair:
        wait_for(lambda: "store_unavailable" in gateway.problems())
        assert gateway.request("GET", "/readyz").status == 200
        assert gateway.request("GET", "ingest-jobs").headers["Retry-After"]
        gateway.upload([v3], expect=503)
    postgres.start()
    for gateway in pair:
        wait_for(lambda: gateway.status()["store"]["available"], "the store")
        assert gateway.job_end(gateway.upload([v3]))["status"] == "SUCCEEDED"
    wait_for(lambda: a.dead_letters()["total"] == 1)


def test_another_key_or_database_is_not_used(new_gateway, fleet, postgres):
    gateway = new_gateway(**fleet).start()
    stranger = new_gateway(database_url=fleet["database_url"])
    assert "key create" in stranger.command("--serve", expect=1).err
    stranger.command("key", "create", stranger.directory / "key")
    assert "put the right key" in stranger.command("--serve", "--key-file", stranger.directory / "key", expect=1).err
    stranger.start(key_file=fleet["key_file"])

    other = postgres.new_database()
    gateway.restart(database_url=other).send([envelope(), b"bad"], expect=207)
    assert "other_database" in gateway.problems()
    assert postgres.sql(other, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == "0"
    gateway.stop()
    assert "database_url is not set" in gateway.command("--serve", expect=1, FOREBAY_DATABASE_URL="").err
    assert gateway.start(**fleet).drained().dead_letters()["total"] == 1


def test_a_dba_can_give_a_dead_row_one_more_attempt(new_gateway, fleet, postgres, receiver):
    gateway = new_gateway(callback_backoff_s="0,0", callback_poll_interval_s=0.1, **fleet).start()
    gateway.upload([envelope()], callback_url=receiver.url("/fail"))
    for attempts in (2, 3):
        wait_for(lambda: [row["attempts"] for row in gateway.get("callbacks", status="DEAD")["items"]] == [attempts])
        assert len(receiver.posts) == attempts
        postgres.sql(
            fleet["database_url"], "UPDATE flyquery_callback_outbox SET status = 'PENDING', next_attempt_at = now()"
        )


@pytest.mark.parametrize("kills", [0, 12])
def test_four_workers_drain_ten_thousand_rows(new_gateway, fleet, postgres, receiver, kills):
    def delivered():
        return int(
            postgres.sql(
                fleet["database_url"], "SELECT count(*) FROM flyquery_callback_outbox WHERE status = 'DELIVERED'"
            )
        )

    def worker():
        return gateway.spawn("worker", "callback", "--callback-poll-interval-s", "0.5", stderr=subprocess.DEVNULL)

    gateway = new_gateway(callback_backoff_s="3600,0,0,0,0", callback_request_timeout_s=5, **fleet).start()
    gateway.job_end(gateway.upload([envelope()], callback_url=receiver.url()))
    gateway.stop()
    copied = "ingest_job_id, tenant_id, callback_url, event_type, status, created_at, receiver, host, reach, "
    copied += "sealed, body"
    postgres.sql(
        fleet["database_url"],
        f"INSERT INTO flyquery_callback_outbox (id, next_attempt_at, {copied}) "
        f"SELECT 'copy-' || n, now(), {copied} FROM flyquery_callback_outbox, generate_series(1, 10000) n",
    )
    chance, workers = random.Random(kills), [worker() for _ in range(4)]
    try:
        for kill in range(kills):
            receiver.wait(kill * 700 + 100, timeout=120)
            end(workers.pop(chance.randrange(4)))
            workers.append(worker())
        wait_for(lambda: delivered() == 10_000, "all rows", timeout=200, interval=0.5)
    finally:
        for process in workers:
            end(process)
    arrivals = collections.Counter(post.headers["webhook-id"] for post in receiver.posts)
    assert len(arrivals) == 10_000 and (kills or set(arrivals.values()) == {1})


def test_replays_on_two_gateways_overlap_and_send_each_letter_once(pair):
    a, b = pair
    records = envelopes(6000, plan_version="v3")
    a.send(records, expect=422)
    b.call("PUT", "schemas/v3", schema_for("v3"))
    wait_for(lambda: a.drained().request("POST", "plans:validate", records[0]).status == 202)
    jobs = [gateway.post("dead-letters:replay", {"filter": {}, "rate": 3000}, expect=201) for gateway in pair]
    wait_for(lambda: a.dead_letters(state="replayed")["total"] > 1000)
    b.crash()
    assert sum(a.job_end(job)["result_json"]["replayed"] for job in jobs) == 6000
    assert sorted(a.values() + b.values()) == sorted(records)


def test_doctor_names_a_database_that_is_away(new_gateway, fleet):
    assert new_gateway(**fleet).command_json("doctor")["ok"]
    away = new_gateway(**{**fleet, "database_url": f"postgresql://127.0.0.1:{free_port()}/d"})
    assert "database_url" in away.command("doctor", expect=1).out


def test_the_outbox_suite_passes_on_postgresql_too(postgres):
    environment = {**os.environ, "TEST_DATABASE_URL": postgres.new_database()}
    done = subprocess.run(
        [BINARY.with_name("unit-tests"), "OutboxTest"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert postgres.sql(environment["TEST_DATABASE_URL"], "SELECT count(*) FROM callback_attempts") == "5"


def test_a_url_may_name_several_hosts(new_gateway, fleet):
    url = fleet["database_url"].replace("@", f"@127.0.0.1:{free_port()},")
    assert new_gateway(**{**fleet, "database_url": url}).start().get("ingest-jobs")["total"] == 0


def test_no_state_is_left_in_the_servers_sessions(pair, fleet, postgres):
    for gateway in pair * 10:
        gateway.send([b"bad"] * 10, expect=422)
    assert [gateway.drained() for gateway in pair][0].dead_letters()["total"] == 200
    left = "SELECT name FROM pg_prepared_statements UNION SELECT name FROM pg_settings WHERE source = 'session'"
    found = postgres.sql(fleet["database_url"], f"{left};" * 12).split()
    assert set(found) <= {"application_name", "client_encoding"}  # which the pooler sets for each client


def test_a_new_token_works_at_once_on_every_gateway(pair):
    a, b = pair
    for _ in range(5):
        b.send([envelope()], token=a.new_token("ingest"))
    b.send([envelope()], token="fby_wrong", expect=401)
