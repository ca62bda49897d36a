"""Who sends, and the limits and sampling that contain them."""

import datetime
import time

import pytest

from support.common import wait_for
from support.envelopes import envelope, envelopes, fingerprint, ndjson

HOT = fingerprint(1)


def source(gateway, name):
    return next(each for each in gateway.get("sources", name=name)["items"] if each["name"] == name)


def test_each_source_is_counted_and_its_last_sight_outlasts_a_crash(new_gateway, either_store):
    gateway = new_gateway(**either_store).start()
    token, _ = gateway.new_token("ingest", name="db-1", tenant_id="acme"), gateway.new_token("ingest", name="idle")
    ahead = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(hours=1)
    gateway.job_end(gateway.upload([envelope(1)] * 10, token=token))
    records = [envelope(1)] * 140 + envelopes(50, 2, execution_timestamp=ahead.isoformat()) + [b"bad"]
    for _ in range(2):
        gateway.send(records, expect=207, token=token, headers={"Idempotency-Key": "once"})
    gateway.send(b"", expect=400, token=token)

    seen = gateway.get("sources")["items"][0]
    assert [seen[key] for key in ("name", "tenant", "accepted", "rejected", "refused")] == ["db-1", "acme", 200, 1, 1]
    assert (
        seen["hottest"] == {"query_hash": HOT, "share": 0.75}
        and seen["rate"] > 0
        and 3500 < seen["clock_skew_s"] <= 3600
    )
    assert source(gateway, "idle")["last_seen_at"] is None
    assert [each["name"] for each in gateway.get("sources", query_hash=HOT)["items"]] == ["db-1"]
    assert "ahead" in gateway.command("sources").out and "comes from `db-1`" in gateway.command("status").out
    assert gateway.metrics()['pipeline_source_accepted_total{source="db-1"}'] == 200
    time.sleep(6.5)
    assert source(gateway.crash(), "db-1")["last_seen_at"] == seen["last_seen_at"]


def test_metrics_label_only_so_many_sources_and_a_late_flood_among_them(gateway):
    tokens = [gateway.new_token("ingest", name=f"agent-{number}") for number in range(260)]
    for token in tokens:
        gateway.send([envelope()], token=token)
    gateway.send(envelopes(500), token=tokens[-1])
    labelled = [name for name in gateway.metrics() if name.startswith("pipeline_source_accepted_total")]
    assert len(labelled) == 50 and 'pipeline_source_accepted_total{source="agent-259"}' in labelled
    assert gateway.get("sources")["total"] == 261


def test_a_rate_limit_holds_requests_and_uploads_and_says_when_to_return(gateway):
    token = gateway.new_token("ingest", name="db-1")
    assert "at most 100/s" in gateway.command("sources", "set", "db-1", "--rate", "100").out
    gateway.send(envelopes(200), token=token)
    refused = gateway.request("POST", "plans", ndjson(envelopes(190)), token=token)
    assert (refused.status, refused.json["code"], refused.headers["Retry-After"]) == (429, "rate_limited", "2")
    gateway.send(envelopes(500))
    time.sleep(2)
    gateway.send(envelopes(190), token=token)
    assert gateway.job_end(gateway.upload(envelopes(300), token=token))["elapsed_ms"] > 2000
    status = gateway.status()
    assert status["containment"]["limited_requests_total"] == 1 == source(gateway, "db-1")["refused"]
    assert {each["state"] for each in status["objectives"]} == {"ok"}

    gateway.command("sources", "set", "db-1", "--rate", "none")
    gateway.send(envelopes(1000), token=token), gateway.send(envelopes(1000), token=token)
    assert [each["detail_json"] for each in gateway.get("audit", action="set_source")["items"]] == [
        {"name": "db-1", "rate_limit": limit} for limit in (None, 100)
    ]


def test_sampling_keeps_its_share_counts_the_rest_and_expires(gateway):
    gateway.command("sample", "set", HOT, "--keep", "10%", "--for", "4s")
    records, key = [envelope(1), envelope(2)] * 500 + [envelope(1, plan_version="v9")], {"Idempotency-Key": "k"}
    for _ in range(2):
        receipt = gateway.send(records, expect=207, headers=key)
        assert [receipt[name] for name in ("accepted", "rejected", "sampled_out")] == [550, 1, 450]
    assert gateway.values() == sorted([envelope(1)] * 50 + [envelope(2)] * 500)
    assert gateway.command_json("sample", "list")["items"][0]["sampled_out"] == 450
    assert source(gateway, "operator")["sampled_out"] == gateway.metrics()["pipeline_sampled_out_total"] == 450
    wait_for(lambda: not gateway.get("sampling")["items"], "its end")
    assert gateway.send([envelope(1)] * 20) == {"accepted": 20, "rejected": 0, "rejections": []}

    gateway.call("PUT", "sampling/" + HOT, {"keep": 0.25})
    assert 60 < sum(gateway.send([envelope(1)])["accepted"] for _ in range(400)) < 140
    gateway.call("PUT", "sampling/" + HOT, {"keep": 0})
    assert "1 sampled out" in gateway.command("send", "-", stdin=envelope(1)).out
    gateway.command("sample", "clear", HOT), gateway.command("sample", "clear", HOT, expect=1)
    actions = [each["action"] for each in gateway.get("audit")["items"]]
    assert actions == ["clear_sampling"] + ["set_sampling"] * 3


def test_rules_reach_the_fleet_and_hold_while_its_store_is_away(new_gateway, fleet, postgres):
    first, second = (new_gateway(**fleet).start() for _ in range(2))
    token = first.new_token("ingest", name="db-1")
    second.call("PATCH", "sources/db-1", {"rate_limit": 5}), second.call("PUT", "sampling/" + HOT, {"keep": 0})
    wait_for(lambda: first.get("sampling")["items"], "the rules", timeout=5)
    postgres.stop()
    assert first.crash().send([envelope(1)] * 10, token=token)["sampled_out"] == 10
    assert first.send(envelopes(10), token=token, expect=429)["code"] == "rate_limited"
    assert source(first, "db-1")["rate_limit"] == 5


def test_a_wrong_rule_is_named_and_changes_nothing(gateway):
    gateway.new_token("ingest", name="db-1")
    for value in (0, -1, 1.5, "10", 1e12):
        for field in ("rate_limit", "expect_every_s"):
            refused = gateway.call("PATCH", "sources/db-1", {"rate_limit": 7, field: value}, expect=422)
            assert refused["errors"][0]["path"] == field
    for body in ({}, {"rate": 1}):
        gateway.call("PATCH", "sources/db-1", body, expect=422)
    gateway.call("PATCH", "sources/db-2", {"rate_limit": 1}, expect=404)
    for body in (
        {},
        {"keep": 1.01},
        {"keep": -1},
        {"keep": "all"},
        {"keep": 0.1, "for_s": 0},
        {"keep": 0.1, "for_s": 10**9},
    ):
        gateway.call("PUT", "sampling/" + HOT, body, expect=422)
    gateway.call("PUT", "sampling/" + HOT.upper(), {"keep": 0.1}, expect=422)
    for words in (
        ["sources", "set", "db-1"],
        ["sources", "set", "db-1", "--expect-every", "soon"],
        ["sample", "set", HOT, "--keep", "5"],
    ):
        gateway.command(*words, expect=2)
    assert source(gateway, "db-1")["rate_limit"] is None and gateway.get("sampling")["total"] == 0
    assert [each["action"] for each in gateway.get("audit")["items"]] == ["create_token"]


@pytest.mark.parametrize(
    "setting", [{"alert_url": "ftp://127.0.0.1/"}, {"alert_secret": "short"}, {"alert_headers": '{"Host": "x"}'}]
)
def test_a_wrong_alert_setting_stops_the_start(new_gateway, receiver, setting):
    gateway = new_gateway(**{"alert_url": receiver.url(), **setting})
    assert f"The setting {next(iter(setting))} is wrong" in gateway.command("--serve", expect=2).err
    assert not (gateway.data_dir / "spool.db").exists()
