"""Incidents, and the alerts that tell of them."""

import datetime
import hashlib
import hmac
import itertools
import json
import os
import time

from support.agents import Agent
from support.common import free_port, wait_for
from support.envelopes import envelope, envelopes, fingerprint, ndjson
from support.kafka import Kafka

SECRET = "a secret for alerts"


def alerts(receiver):
    """Each once its signature is checked."""
    for post in receiver.posts:
        assert (
            post.headers["X-Flyquery-Signature"]
            == "sha256=" + hmac.new(SECRET.encode(), post.body, hashlib.sha256).hexdigest()
        )
    return [json.loads(post.body) for post in receiver.posts]


def told(receiver, event, name):
    found = (each for each in alerts(receiver) if (each["event"], each["name"]) == ("alert." + event, name))
    return next(found, None)


def seconds_of(text):
    return datetime.datetime.fromisoformat(text).timestamp()


def alerting(new_gateway, receiver, **settings):
    return new_gateway(alert_url=receiver.url("/hooks/token-in-path"), alert_secret=SECRET, **settings).start()


def test_a_flood_a_silence_and_an_outage_are_each_told_once(new_gateway, receiver, tmp_path):
    numbers, hot = itertools.count(2), fingerprint(1)

    def varied():
        return ndjson([envelope(next(numbers)) for _ in range(10)])

    with Kafka(tmp_path / "kafka") as kafka:
        gateway = alerting(new_gateway, receiver, breaker_healthy_s=5, **kafka.settings())
        tokens = {name: gateway.new_token("ingest", name=name) for name in ("steady", "flooder", "quiet")}
        gateway.send([envelope()], token=tokens["quiet"]), gateway.drained()
        gateway.command("sources", "set", "quiet", "--expect-every", "3s")
        with Agent(gateway, tokens["steady"], varied, 0.1) as steady:
            with Agent(gateway, tokens["flooder"], lambda: ndjson([envelope(1)] * 50), 0.1) as flood:
                skew = wait_for(lambda: told(receiver, "firing", "PartitionSkew"))
                silence = wait_for(lambda: told(receiver, "firing", "SourceSilent"))
                gateway.command("sample", "set", hot, "--keep", "0.01")

                went = time.time()
                kafka.kill()
                outage = wait_for(
                    lambda: len(receiver.posts) >= 3 and [a for a in alerts(receiver) if a["severity"] == "page"]
                )[0]
                time.sleep(went + 60 - time.time())
                kafka.start()
                returned = time.time()
                with Agent(gateway, tokens["quiet"], varied, 1) as quiet:
                    wait_for(lambda: len(receiver.posts) >= 6, "the three ends", timeout=90)
                    gateway.command("sources", "set", "quiet", "--expect-every", "none")
        accepted = 1 + sum(steady.accepted + flood.accepted + quiet.accepted)
        assert {*steady.statuses, *flood.statuses} == {202}
        assert len({each.headers["forebay-record-id"] for each in gateway.messages()}) == accepted
        listed = gateway.restart().command_json("incidents")["items"]
        in_words = gateway.command("incidents").out

    assert (skew["source"], silence["source"]) == ("flooder", "quiet")
    assert hot in skew["text"] and "`flooder`" in skew["text"] and "`quiet`" in silence["text"]
    assert "No Kafka broker answers" in outage["text"] and "\n" not in outage["text"]
    events = sorted((each["id"], each["event"]) for each in alerts(receiver))
    assert events == sorted((each["id"], "alert." + event) for each in listed for event in ("firing", "resolved"))
    assert len(listed) == 3 and listed[0]["id"] == outage["id"]
    began, ended, drained = (seconds_of(listed[0][field]) for field in ("started_at", "ended_at", "drained_at"))
    assert went < began < went + 10 and went + 60 < ended < returned + 15 and ended < drained
    assert (listed[0]["lost"], listed[0]["refused"]) == (0, 0) and listed[0]["peak_backlog"] > 3000
    assert "Nothing was lost; the backlog peaked at" in in_words and "had drained at" in in_words


def test_a_full_spool_is_foreseen_and_what_it_refused_outlasts_a_crash(new_gateway, receiver):
    gateway = alerting(new_gateway, receiver, spool_max_bytes=4 << 20, kafka_brokers=f"127.0.0.1:{free_port()}")
    assert (gateway.status()["full_in_s"], gateway.status()["drained_in_s"]) == (None, None)
    # By the clock, so that a busy machine does not change the rate.
    began, forecast = time.monotonic(), None
    for number in itertools.count():
        time.sleep(max(0, began + number / 20 - time.monotonic()))
        if gateway.request("POST", "plans", envelope(number, {"noise": os.urandom(4000).hex()})).status == 503:
            break
        if number == 160:
            forecast = gateway.status()["full_in_s"]
            assert "full in" in gateway.command("status").out
    assert abs(forecast - (number - 160) / 20) < 0.2 * forecast
    wait_for(lambda: gateway.get("incidents")["items"][0]["refused"] == 1)
    time.sleep(5.5)

    assert gateway.crash(kafka_brokers="embedded").drained()
    ended = wait_for(lambda: len(receiver.posts) >= 2 and alerts(receiver))
    assert [(each["event"], each["id"]) for each in ended] == [
        ("alert.firing", ended[0]["id"]),
        ("alert.resolved", ended[0]["id"]),
    ]
    assert (ended[1]["refused"], ended[1]["peak_backlog"]) == (1, number)


def test_an_alert_gets_out_while_postgresql_is_down_and_is_listed_later(new_gateway, receiver, fleet, postgres):
    gateway = alerting(new_gateway, receiver, **fleet)
    postgres.stop()
    wait_for(lambda: told(receiver, "firing", "store_unavailable"))
    assert gateway.crash().get("incidents")["items"][0]["ended_at"] is None
    postgres.start()
    wait_for(lambda: told(receiver, "resolved", "store_unavailable"))
    wait_for(lambda: gateway.get("callbacks", status="DELIVERED")["total"] == 2)
    assert len(receiver.posts) == 2 and gateway.get("incidents")["total"] == 1


def test_a_fleet_tells_of_a_silence_once_and_not_of_a_source_that_sends_elsewhere(new_gateway, receiver, fleet):
    first, second = (alerting(new_gateway, receiver, **fleet) for _ in range(2))
    token = first.new_token("ingest", name="db-1")
    first.call("PATCH", "sources/db-1", {"expect_every_s": 2})
    with Agent(first, token, envelope, 0.5):
        time.sleep(8)
    assert receiver.posts == []
    wait_for(lambda: all(each.status()["breaches"] for each in (first, second)))
    assert "`db-1` has sent nothing" in second.command("status").out
    with Agent(second, token, envelope, 0.5):
        wait_for(lambda: told(receiver, "resolved", "SourceSilent"))
        time.sleep(3)
    assert len(receiver.posts) == 2 and first.get("incidents")["total"] == 1


def test_an_end_never_overtakes_its_opening(new_gateway, receiver):
    receiver.status = 500
    gateway = alerting(new_gateway, receiver, callback_backoff_s="0,12")
    gateway.call("PATCH", "sources/operator", {"expect_every_s": 1})
    receiver.wait(1)
    receiver.status = 200
    gateway.call("PATCH", "sources/operator", {"expect_every_s": None})
    receiver.wait(3)
    assert [each["event"] for each in alerts(receiver)] == ["alert.firing", "alert.firing", "alert.resolved"]


def test_a_test_alert_says_how_it_fared_and_its_url_stays_private(new_gateway, receiver, gateway):
    assert "no alert_url" in gateway.command("alerts", "test", expect=1).err
    gateway = alerting(new_gateway, receiver, alert_headers='{"X-Team": "db"}')
    assert "answered 200" in gateway.command("alerts", "test").out and receiver.posts[0].headers["X-Team"] == "db"
    receiver.status = 404
    assert "answered 404" in gateway.command("alerts", "test", expect=1).err
    assert "token-in-path" not in str(gateway.get("callbacks", token=gateway.new_token("viewer")))
    assert gateway.get("callbacks", token=gateway.new_token("operator", tenant_id="default"))["total"] == 0
    assert not any(b"token-in-path" in file.read_bytes() for file in gateway.data_dir.glob("*.*"))


def test_tiny_counts_raise_nothing_and_a_burst_is_over_when_it_is(gateway):
    gateway.send([b"bad"] * 3, expect=422)
    time.sleep(1.5)
    assert "Healthy" in gateway.command("status").out
    gateway.send(envelopes(30) + [b"bad"] * 30, expect=207)
    wait_for(lambda: "Most come from `operator`" in gateway.command("status").out)
    wait_for(lambda: "Healthy" in gateway.command("status").out, timeout=20, interval=0.5)
    assert gateway.get("incidents")["total"] == 0
