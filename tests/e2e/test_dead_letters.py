import itertools
import os
import pty
import random
import subprocess
import time

import pytest

from support.common import BINARY, wait_for
from support.envelopes import (
    SAMPLES,
    by_partition,
    envelope,
    envelopes,
    fingerprint,
    ndjson,
    schema_for,
    values_by_partition,
)
from support.soak import Ledger

HOSTILE = b'{"query_hash":"\xff\xfe \x00 \x1b[2J \x1b]0;owned\x07 \xc2\x9b31m <b>x</b>'


@pytest.fixture
def gateway(new_gateway, either_store):
    return new_gateway(**either_store).start()


def test_the_story_of_agents_that_upgrade_before_the_gateway(new_gateway, tmp_path):
    gateway = new_gateway().start()
    agent = gateway.new_token("ingest", name="orders-db")
    records = envelopes(50_000, 1000, plan_version="v3")
    for first in range(0, len(records), 5000):
        gateway.send(records[first : first + 5000], expect=422, token=agent)
    began = gateway.drained().dead_letters(offset=49_999)["items"][0]["received_at"][:19]

    cause = gateway.command("dlq", "list").out.splitlines()[1]
    assert all(part in cause for part in ("50,000", 'plan_version "v3" has no schema', "orders-db", began))
    replay = ["dlq", "replay", "--plan-version", "v3"]
    assert "0 would pass, 50,000 would fail" in gateway.command(*replay, "--dry-run", expect=3).out
    draft = tmp_path / "v3.json"
    draft.write_bytes(schema_for("v3"))
    assert "50,000 would pass" in gateway.command(*replay, "--dry-run", "--schema", draft).out
    draft.rename(gateway.config_dir / "schemas" / "v3.json")
    assert "50,000 would pass, 0 would fail" in gateway.command(*replay, "--dry-run").out
    assert gateway.values() == []

    with Ledger(gateway, seed=1, agents=1, pause=0.2) as live:
        job = gateway.command_json(*replay)
    assert (job["result_json"]["replayed"], job["request_json"]["rate"]) == (50_000, 500)
    assert job["elapsed_ms"] > 99_000, "it was faster than its rate"
    messages = gateway.messages()
    replayed = [each for each in messages if "forebay-replay-of" in each.headers]
    assert values_by_partition(replayed) == by_partition(records)
    assert all("rejection_reason" not in each.headers for each in replayed)
    assert not live.audit([each for each in messages if "forebay-replay-of" not in each.headers])
    assert gateway.dead_letters()["total"] == 0


def test_arrays_sent_under_v1_are_repaired_in_bulk_with_their_bytes_unchanged(gateway):
    arrays = [each for each in SAMPLES if b'"raw_explain_output":[' in each]
    arrays.append(
        envelope(plan=["~"], plan_version="v2").replace(
            b'"~"', b'1.10 , 1e400, 123456789012345678901234567890, "\\u00e9"'
        )
    )
    gateway.send(
        [each.replace(b'"plan_version":"v2"', b'"plan_version":"v1","stray":1') for each in arrays], expect=422
    )
    done = gateway.command("dlq", "replay", "--all", "--set", "plan_version=v2", "--remove", "stray")
    assert f"{len(arrays)} replayed" in done.out and gateway.values() == sorted(arrays)
    (entry,) = gateway.get("audit", action="replay")["items"]
    assert (entry["actor"], entry["detail_json"]["set"]) == ("operator", {"plan_version": "(sealed)"})
    gateway.post("dead-letters:replay", {"filter": {}, "remove": ["raw_explain_output"]}, expect=422)


def test_filters_groups_and_search(gateway):
    gateway.send(
        [envelope(1, {"x": "needle"}, plan_version="v3")] * 3, expect=422, token=gateway.new_token("ingest", name="a")
    )
    time.sleep(0.01)
    gateway.send([envelope(2, engine="x"), b"needle'; --"], expect=422)
    newest = gateway.dead_letters()["items"][0]
    filters = [
        ({}, 5),
        ({"state": "replayed"}, 0),
        ({"reason": "unknown_plan_version"}, 3),
        ({"detail": newest["detail"]}, 1),
        ({"query_hash": fingerprint(2)}, 1),
        ({"plan_version": "v3"}, 3),
        ({"source": "a"}, 3),
        ({"source": "a' OR 1=1"}, 0),
        ({"since": newest["received_at"]}, 2),
        ({"until": "2020-01-01T00:00:00+01:00"}, 0),
        ({"q": "needle"}, 4),
        ({"q": "needle", "source": "operator"}, 1),
    ]
    for query, count in filters:
        assert gateway.dead_letters(**query)["total"] == count, query
    for query in ({}, {"q": "e"}):
        page = gateway.get("dead-letters", limit=2, offset=4, **query)
        assert (len(page["items"]), page["total"], page["limit"], page["offset"]) == (1, 5, 2, 4)
        groups = gateway.get("dead-letters/groups", by="source", **query)["items"]
        assert [(each["value"], each["count"]) for each in groups] == [("a", 3), ("operator", 2)]
        assert gateway.get("dead-letters/groups", by="source", offset=99, **query)["total"] == 2
        assert groups[1]["last_seen"] == newest["received_at"] > groups[0]["first_seen"]
    for wrong in ({"state": "gone"}, {"since": "yesterday"}, {"reasn": "x"}, {"limit": "-1"}):
        gateway.get("dead-letters", expect=422, **wrong)


def test_a_failed_replay_and_an_edited_copy_are_in_the_history(gateway):
    original = envelope(plan_version="v3", engine="x")
    path = "dead-letters/" + gateway.send([original], expect=422)["rejections"][0]["dead_letter_id"]
    assert gateway.replay(set={"plan_version": "v1"})["result_json"]["failed"] == 1
    item = gateway.get(path)
    assert (item["state"], item["reason"], item["replay_attempts"]) == ("open", "schema_validation_failed", 1)
    gateway.post(path + ":resubmit", b"{", expect=422)
    gateway.post(path + ":resubmit", envelope() + b"\n", expect=202)
    gateway.post(path + ":resubmit", envelope(), expect=409)
    history = [(each["event"], each["reason"]) for each in gateway.get(path)["history"]]
    assert history == [
        ("rejected", "unknown_plan_version"),
        ("replay_failed", "schema_validation_failed"),
        ("replay_failed", "malformed_json"),
        ("resubmitted", None),
    ]
    assert gateway.request("GET", path + "/payload").body == original and gateway.values() == [envelope()]


def test_discard_restore_and_purge_ask_first_and_cover_only_what_they_counted(gateway):
    gateway.send([b"a", b"b", b"c"], expect=422)
    assert "Discard 3 dead letters?" in gateway.command("dlq", "discard", "--all", stdin=b"n\n", expect=1).err
    assert gateway.post("dead-letters:purge", {"filter": {"state": "all"}})["count"] == 0
    asking = gateway.spawn(
        "dlq", "discard", "--all", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert asking.stderr.read(9) == b"Discard 3"
    gateway.send([b"late"], expect=422)
    gateway.drained()
    assert b"3 dead letters discarded" in asking.communicate(b"y\n")[0]

    gateway.command("dlq", "restore", gateway.dead_letters(state="discarded")["items"][0]["id"])
    gateway.command("dlq", "purge", "--all", expect=1)
    assert gateway.command_json("dlq", "purge", "--all", "--yes")["purged"] == 2
    assert gateway.command("dlq", "export", "--state", "all").stdout == b"c\nlate\n"
    assert {"open": 2, "discarded": 0}.items() <= gateway.status()["dead_letters"].items()
    trail = [(each["action"], each["detail_json"]["count"]) for each in gateway.get("audit")["items"]]
    assert trail == [("purge", 2), ("restore", 1), ("discard", 3)]
    gateway.command("dlq", "discard", expect=2)
    gateway.post("dead-letters:discard", {}, expect=422)


def test_an_export_is_something_that_send_takes_back(gateway, new_gateway):
    records = [*envelopes(2500, plan_version="v3"), b'{\n  "broken": oops\n}', HOSTILE]
    gateway.send(records, expect=422)
    other = new_gateway().start()
    other.call("PUT", "schemas/v3", schema_for("v3"))
    other.command("send", "-", stdin=gateway.drained().command("dlq", "export").stdout, expect=3)
    assert other.values() == sorted(records[:-2]) and other.command("dlq", "export").stdout == ndjson(records[-2:])


def test_hostile_payloads_are_kept_exactly_and_harmless_on_a_terminal(gateway):
    gateway.send([envelope(plan_version="\x00\x1b[2J")], expect=422)
    letter = gateway.send([HOSTILE], expect=422)["rejections"][0]["dead_letter_id"]
    assert gateway.command("dlq", "show", letter, "--payload").stdout == HOSTILE
    for command in (
        ["dlq", "show", letter],
        ["dlq", "show", letter, "--payload"],
        ["dlq", "export"],
        ["dlq", "list"],
        ["consume", "--topic", gateway.dlq_topic],
    ):
        terminal, its_end = pty.openpty()
        subprocess.run([BINARY, *command], stdout=its_end, env=gateway.environment(), check=True)
        os.close(its_end)
        shown = os.read(terminal, 1 << 16).decode()
        os.close(terminal)
        assert ("(not shown)" if command == ["dlq", "list"] else "\\x1b[2J") in shown, command
        assert not set(shown) & set("\x00\x1b\x07\x9b"), command


def test_crashes_cancels_and_overlaps_lose_and_repeat_no_dead_letter(gateway, receiver):
    records, chance = envelopes(12_000, plan_version="v3"), random.Random(2)
    gateway.send(records, expect=422)
    gateway.drained().call("PUT", "schemas/v3", schema_for("v3"))
    request = {"filter": {}, "rate": 2000, "callback": {"url": receiver.url()}}
    cancelled, *jobs = [gateway.post("dead-letters:replay", request, expect=201) for _ in range(3)]
    gateway.send([late := envelope(-1, plan=[])], expect=422)
    for round_number in range(12):
        time.sleep(chance.uniform(0.02, 0.1))
        if round_number == 3:
            gateway.post(f"ingest-jobs/{cancelled['id']}:cancel")
        gateway.crash()
    assert [gateway.job_end(job)["status"] for job in (cancelled, *jobs)] == ["CANCELLED", "SUCCEEDED", "SUCCEEDED"]
    assert gateway.values() == sorted(records)
    assert [(each["size"], each["replay_attempts"]) for each in gateway.dead_letters()["items"]] == [(len(late), 0)]
    assert gateway.dead_letters(state="replayed")["total"] == len(records)
    receiver.wait(3)


def test_schema_check_says_what_a_draft_would_refuse_without_a_gateway(new_gateway, tmp_path):
    offline, draft, sample = new_gateway(), tmp_path / "v3.json", tmp_path / "sample.ndjson"
    draft.write_bytes(b"\xef\xbb\xbf" + schema_for("v3", engine={"const": "mysql"}))
    sample.write_bytes(
        ndjson([envelope(), envelope(plan_version="v3"), envelope(plan_version="v3", engine="postgresql")])
    )
    out = offline.command("schema", "check", draft, sample, expect=3).out
    assert (
        "accept 1 record and refuse 1; 1 more" in out and "sample.ndjson:3" in out and 'engine must be "mysql"' in out
    )
    draft.write_text('{"properties": {"a": {"pattern": "(?=x)"}}}')
    assert "#/properties/a, pattern" in offline.command("schema", "check", draft, expect=1).err
    assert [each["version"] for each in offline.command_json("schema", "list")["items"]] == ["text", "v1", "v2"]


def test_a_replay_covers_what_another_has_tried_in_the_meantime(gateway):
    gateway.send(envelopes(10, plan=[]), expect=422)
    mending = gateway.post("dead-letters:replay", {"filter": {}, "set": {"plan_version": "v2"}, "rate": 5}, expect=201)
    assert gateway.replay(set={"plan_version": "v9"})["result_json"]["failed"] > 0
    job = gateway.job_end(mending)
    assert (job["result_json"]["replayed"], job["tenant_id"]) == (10, "default")
    gateway.get("ingest-jobs/" + job["id"], token=gateway.new_token("viewer", tenant_id="default"), expect=404)


def test_a_resumed_replay_tries_each_dead_letter_once(gateway):
    gateway.send(envelopes(20, plan=[]), expect=422)
    job = gateway.post("dead-letters:replay", {"filter": {}, "rate": 10}, expect=201)
    wait_for(lambda: any(each["replay_attempts"] for each in gateway.dead_letters()["items"]))
    job = gateway.crash().job_end(job)
    assert (job["attempts"], job["result_json"]["failed"], job["progress"]["total"]) == (2, 20, 20)
    assert {each["replay_attempts"] for each in gateway.dead_letters()["items"]} == {1}


def test_a_repair_keeps_the_digits_of_a_long_number(gateway):
    gateway.send([envelope(plan=[])], expect=422)
    request = b'{"filter": {}, "set": {"plan_version": "v2", "n": [ 123456789012345678901234567890, 1.10 ]}}'
    gateway.job_end(gateway.post("dead-letters:replay", request, expect=201))
    assert gateway.values() == [
        envelope(plan=[], plan_version="v2")[:-1] + b',"n":[123456789012345678901234567890,1.10]}'
    ]


def test_an_empty_or_null_filter_value_does_not_select_everything(gateway):
    gateway.send([b"no fingerprint", envelope(plan=[])], expect=422)
    for name in ("since", "until", "q", "state", "reason"):
        for value in ("", None):
            gateway.post("dead-letters:discard", {"filter": {name: value}}, expect=422)
    gateway.command("dlq", "discard", "--until", "", "--yes", expect=2)
    assert gateway.command_json("dlq", "discard", "--search", "-h", "--yes")["count"] == 0
    assert gateway.post("dead-letters:discard", {"filter": {"query_hash": None}})["count"] == 1
    assert [each["query_hash"] for each in gateway.dead_letters()["items"]] == [fingerprint(0)]


def test_undo_takes_back_only_its_own_discard(gateway):
    ids = [each["dead_letter_id"] for each in gateway.send([b"a", b"b", b"c", b"d"], expect=422)["rejections"]]
    gateway.post(f"dead-letters/{ids[0]}:resubmit", envelope(), expect=202)
    gateway.post("dead-letters:discard", {"ids": [ids[1]]})
    undo = gateway.post("dead-letters:discard", {"ids": ids[:3]})["undo"]
    gateway.post("dead-letters:discard", {"filter": {}})
    assert gateway.post("dead-letters:restore", undo)["count"] == 1
    assert [each["id"] for each in gateway.dead_letters()["items"]] == [ids[2]]


def test_users_text_reaches_the_table_as_it_is(gateway):
    names = ["a\tb", "a\nb\r", "\\N", "\\.", "\\", "it's \u00e9"]
    for number, name in enumerate(names):
        gateway.call("PUT", f"schemas/x{number}", {"required": [name]})
    reply = gateway.send([envelope(plan_version=f"x{number}") for number in range(len(names))], expect=422)
    details = [each["detail"] for each in reply["rejections"]]
    assert all(name in detail for name, detail in zip(names, details))
    assert [each["detail"] for each in gateway.dead_letters()["items"]] == details[::-1]


def test_totals_follow_every_change(gateway):
    chance, tenants = random.Random(7), [{"X-Tenant-Id": name} for name in ("a", "b")]
    reasons = ("malformed_json", "unknown_plan_version", "schema_validation_failed")
    for _ in range(25):
        bad = chance.choices([b"bad", envelope(plan_version="v9"), envelope(plan=[])], k=3)
        gateway.send(bad, expect=422, headers=chance.choice(tenants))
        known = [each["id"] for each in gateway.dead_letters(state="all")["items"]]
        ids, action = chance.sample(known, 3), chance.choice(["discard", "restore", "purge", "v2", "v9"])
        if action.startswith("v"):
            gateway.replay(ids=ids, set={"plan_version": action})
        else:
            gateway.post("dead-letters:" + action, {"ids": ids})
    for state, reason, headers in itertools.product(("open", "replayed", "discarded", "all"), reasons, [{}, *tenants]):
        query = {"state": state, "reason": reason, "headers": headers}
        # A page past the end cannot tell its total from its own length.
        assert gateway.dead_letters(offset=999, **query)["total"] == len(gateway.dead_letters(**query)["items"]), query
    assert gateway.status()["dead_letters"]["open"] == len(gateway.dead_letters()["items"]) > 0
