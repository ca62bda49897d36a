import fcntl
import gzip
import json
import os
import socket
import subprocess
import threading
import time
import zlib

import pytest

from support.common import EXTRA_DATA, SANITIZED, peak_memory_mib, run, wait_for
from support.envelopes import SAMPLES, envelope, envelopes, ndjson, schema_for
from support.gateway import DLQ_TOPIC

MIB = 1 << 20
THREE = envelopes(3)


def pretty(record, indent=2):
    return json.dumps(json.loads(record), indent=indent).encode()


def zstd(data):
    return run("zstd", "-q", "-c", input=data)


def raw_exchange(gateway, data, then_close=False):
    with socket.create_connection(("127.0.0.1", gateway.port), timeout=30) as connection:
        connection.sendall(data)
        if then_close:
            connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def head(gateway, *lines):
    start = ["POST /api/v1/plans HTTP/1.1", "Host: x", f"Authorization: Bearer {gateway.token}", "Connection: close"]
    return "\r\n".join([*start, *lines, "", ""]).encode()


FORMS = {
    "ndjson": (ndjson(THREE), {}, THREE),
    "no last newline": (b"\n".join(THREE), {"Content-Type": "text/plain; charset=utf-8"}, THREE),
    "bom, crlf and blank lines": (b"\xef\xbb\xbf" + b"\r\n\r\n".join(THREE) + b"\r\n", {}, THREE),
    "utf-16": (ndjson(THREE).decode().encode("utf-16"), {}, THREE),
    "array": (b"[" + b" , ".join(THREE) + b"]", {}, THREE),
    "pretty": (b"\n".join(map(pretty, THREE)), {}, [pretty(each) for each in THREE]),
    "pretty, joined": (b"".join(map(pretty, THREE)), {}, [pretty(each) for each in THREE]),
    "gzip members": (b"".join(gzip.compress(each + b"\n") for each in THREE), {"Content-Encoding": "gzip"}, THREE),
    "gzip unannounced": (gzip.compress(ndjson(THREE)), {}, THREE),
    "zstd frames": (b"".join(zstd(each + b"\n") for each in THREE), {"Content-Encoding": "zstd"}, THREE),
    "chunked": ([ndjson(THREE)[:50], ndjson(THREE)[50:]], {}, THREE),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_of_body_gives_its_records_byte_for_byte(gateway, name):
    body, headers, expected = FORMS[name]
    reply = gateway.post("plans", iter(body) if isinstance(body, list) else body, headers=headers, expect=202)
    assert reply == {"accepted": 3, "rejected": 0, "rejections": []}
    assert gateway.values() == sorted(expected)


def test_expect_continue_is_answered_before_the_body(gateway):
    with socket.create_connection(("127.0.0.1", gateway.port), timeout=10) as connection:
        connection.sendall(head(gateway, "Expect: 100-continue", f"Content-Length: {len(THREE[0])}"))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(THREE[0])
        assert connection.recv(100).startswith(b"HTTP/1.1 202")


FAULTS = [
    (b'{"query_hash": oops}', "malformed_json", "unexpected character"),
    (envelope()[:-9], "malformed_json", "cut off"),
    (b"plain words", "malformed_json", "not JSON"),
    (envelope(plan={"a": "~"}).replace(b"~", b"\xe9"), "invalid_utf8", "UTF-8"),
    (envelope(plan={"a": "~"}).replace(b'"~"', b"[" * 200_000 + b"]" * 200_000), "too_deep", "1000 levels"),
    (envelope()[:-1] + b',"plan_version":"v1"}', "duplicate_key", '"plan_version" twice'),
    (envelope(plan_version="v9"), "unknown_plan_version", "v9"),
    (envelope(plan_version=None), "schema_validation_failed", "plan_version is required"),
    (envelope(plan=[{"Plan": {}}]), "schema_validation_failed", "needs plan_version v2"),
    (envelope(query_hash="ABCDEF0123456789"), "schema_validation_failed", "lower case"),
    (envelope(execution_timestamp="2026-03-01 10:00:00Z"), "schema_validation_failed", "put a T"),
    (envelope(execution_timestamp="2026-03-01T10:00:00"), "schema_validation_failed", "no zone"),
    (envelope(engine="oracle"), "schema_validation_failed", "engine must be one of"),
    (b"[1, 2]", "schema_validation_failed", "must be an object"),
]


def test_each_fault_is_one_dead_letter_and_spoils_no_neighbour(gateway):
    good = envelopes(len(FAULTS))
    reply = gateway.send([line for pair in zip(good, (fault[0] for fault in FAULTS)) for line in pair], expect=207)
    assert (reply["accepted"], reply["rejected"]) == (len(good), len(FAULTS))
    for number, ((payload, reason, hint), rejection) in enumerate(zip(FAULTS, reply["rejections"])):
        assert (rejection["index"], rejection["line"], rejection["reason"]) == (2 * number + 1, 2 * number + 2, reason)
        assert hint in rejection["detail"]
        path = "dead-letters/" + rejection["dead_letter_id"]
        assert gateway.request("GET", path + "/payload").body == payload
        item = gateway.get(path)
        assert (item["state"], item["size"], item["peer_address"]) == ("open", len(payload), "127.0.0.1")
    assert gateway.values() == sorted(good)
    mirrored = gateway.messages(DLQ_TOPIC)
    assert [(each.value, each.headers["rejection_reason"]) for each in mirrored] == [fault[:2] for fault in FAULTS]
    assert (mirrored[0].key, mirrored[6].key) == ("unknown", json.loads(envelope())["query_hash"])


def test_position_is_the_byte_of_the_fault(gateway):
    records = [envelope(plan={"a": "~"}).replace(b'"~"', b"NaN"), envelope(engine="oracle")]
    positions = [each["position"] for each in gateway.send(records, expect=422)["rejections"]]
    assert positions == [records[0].index(b"NaN"), records[1].index(b'"oracle"')]


def test_valid_oddities_pass_unchanged(gateway):
    plans = [b"9" * 400, b"1e999", b"-1E+99999999999999999999", b'{"k":1,"k":2}', b"[" * 998 + b"]" * 998]
    records = [envelope(n, {"a": "~"}, other=[1]).replace(b'"~"', plan) for n, plan in enumerate(plans)]
    gateway.send(records)
    assert gateway.values() == sorted(records)
    too_deep = records[-1].replace(b"[]", b"[[]]")
    assert gateway.send([too_deep], expect=422)["rejections"][0]["reason"] == "too_deep"


def test_odd_output_of_real_engines_alone_and_together(gateway, corpus_file):
    records = corpus_file("odd")
    outcomes = [line.split("\t")[1] for line in (EXTRA_DATA / "corpus" / "odd.tsv").read_text().splitlines()[1:]]
    alone = [gateway.request("POST", "plans", record).json["rejections"] for record in records]
    assert [each[0]["reason"] if each else "accepted" for each in alone] == outcomes
    together = {each["index"]: each["reason"] for each in gateway.send(records, expect=207)["rejections"]}
    assert [together.get(index, "accepted") for index in range(len(records))] == outcomes
    assert gateway.values() == sorted(2 * [r for r, outcome in zip(records, outcomes) if outcome == "accepted"])


@pytest.mark.parametrize(
    "body, headers, status, code",
    [
        (b"", {}, 400, "empty_body"),
        (b" \n[]\n", {}, 400, "empty_body"),
        (gzip.compress(ndjson(SAMPLES))[:-20], {"Content-Encoding": "gzip"}, 400, "broken_compression"),
        (THREE[0], {"Content-Encoding": "zstd"}, 400, "broken_compression"),
        (THREE[0], {"Content-Encoding": "br"}, 415, "unknown_encoding"),
        (b"PK\x03\x04sheet", {}, 415, "unsupported_format"),
        (THREE[0], {"X-Tenant-Id": "a b"}, 400, "invalid_header"),
        (THREE[0], {"X-Long": "x" * 17_000}, 431, "headers_too_large"),
        (b"{}\n" * 100_001, {}, 413, "too_many_records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_request_is_a_problem_and_stores_nothing(gateway, body, headers, status, code):
    reply = gateway.request("POST", "plans", body, headers)
    assert (reply.status, reply.headers["Content-Type"], reply.json["code"]) == (
        status,
        "application/problem+json",
        code,
    )
    assert reply.json.keys() == {"type", "code", "title", "status", "detail", "errors"}
    assert gateway.values() == [] and gateway.dead_letters()["total"] == 0


def test_the_limits_themselves_are_within_reach(gateway):
    def of_size(size):
        return envelope(plan={"a": "x" * (size - len(envelope(plan={"a": ""})))})

    reply = gateway.send([of_size(16 * MIB), of_size(16 * MIB + 1)], expect=207)
    assert reply["rejections"][0]["reason"] == "too_large"
    assert (
        len(gateway.request("GET", f"dead-letters/{reply['rejections'][0]['dead_letter_id']}/payload").body) > 16 * MIB
    )
    assert gateway.send([of_size(16 * MIB - 1)] * 4)["accepted"] == 4
    assert [len(each.value) for each in gateway.messages()] == [16 * MIB] + [16 * MIB - 1] * 4
    reply = gateway.send([envelope()] * 99_800 + [b"x"] * 200, expect=207)
    assert (reply["accepted"], reply["rejected"], len(reply["rejections"])) == (99_800, 200, 100)
    assert gateway.request("POST", "plans", b" " * (64 * MIB + 1)).status == 413


def test_hostile_clients_cost_the_others_nothing(gateway):
    packer = zlib.compressobj(9, wbits=31)
    bomb = b"".join(packer.compress(b" " * MIB) for _ in range(1024)) + packer.flush()
    idle = [socket.create_connection(("127.0.0.1", gateway.port)) for _ in range(5000)]
    stalled = socket.create_connection(("127.0.0.1", gateway.port), timeout=40)
    stalled.sendall(head(gateway, f"Content-Length: {60 * MIB}") + envelope(1) + b"\n")
    statuses = []
    bombers = [
        threading.Thread(target=lambda: statuses.append(gateway.request("POST", "plans", bomb).status))
        for _ in range(6)
    ]
    for thread in bombers:
        thread.start()
    gateway.send([envelope(2)])
    for thread in bombers:
        thread.join()
    assert set(statuses) <= {413, 429} and 413 in statuses
    cut_off = raw_exchange(gateway, head(gateway, "Content-Length: 5000") + envelope(3) + b"\n", then_close=True)
    assert cut_off.startswith(b"HTTP/1.1 400") and b"incomplete_request" in cut_off
    assert raw_exchange(gateway, b"\x16\x03\x01 not http\r\n\r\n").startswith(b"HTTP/1.1 400")
    assert stalled.recv(100).startswith(b"HTTP/1.1 408")
    assert gateway.values() == [envelope(2)]
    assert SANITIZED or peak_memory_mib(gateway.process.pid) < 256
    for connection in [*idle, stalled]:
        connection.close()


def test_a_saturated_queue_says_429_and_then_takes_everything(new_gateway):
    gateway = new_gateway(queue_capacity=10).start()
    refusals, batches = [], [envelopes(300, 300 * number) for number in range(48)]

    def send_each(mine):
        for batch in mine:
            while (reply := gateway.request("POST", "plans", ndjson(batch))).status != 202:
                refusals.append((reply.status, reply.headers["Retry-After"]))

    senders = [threading.Thread(target=send_each, args=(batches[first::12],)) for first in range(12)]
    for thread in senders:
        thread.start()
    for thread in senders:
        thread.join()
    assert set(refusals) == {(429, "1")}
    assert gateway.values() == sorted(record for batch in batches for record in batch)
    assert gateway.metrics()['pipeline_requests_refused_total{status="429"}'] == len(refusals)
    assert gateway.events("backpressure_threshold_exceeded")[0]["queue_depth"] >= 9


def test_a_batch_leaves_on_its_size_or_else_on_its_timer(new_gateway):
    gateway = new_gateway(flush_interval_ms=3_600_000, batch_max_bytes=100_000).start()
    gateway.send(envelopes(5))
    time.sleep(0.5)
    assert gateway.status()["spool"]["records"] == 5
    gateway.send(SAMPLES)
    gateway.drained().restart(flush_interval_ms=50).send(envelopes(5))
    gateway.drained()


def test_a_repeat_under_its_key_stores_nothing_also_after_a_crash(gateway, new_gateway):
    body, key = [*THREE, b"bad"], {"Idempotency-Key": "k1"}
    first = gateway.send(body, expect=207, headers=key)
    assert gateway.send(body, expect=207, headers=key) == first
    assert gateway.crash().send(body, expect=207, headers=key) == first
    assert gateway.send(THREE, expect=409, headers=key)["code"] == "idempotency_key_reused"
    assert gateway.values() == sorted(THREE) and gateway.dead_letters()["total"] == 1

    twin = new_gateway(operator_token=gateway.token).start()
    assert twin.send(body, expect=207, headers=key) == first
    ids = [[each.headers["forebay-record-id"] for each in one.messages()] for one in (twin, gateway)]
    assert ids[0] == ids[1]
    gateway.send(THREE, headers=key, token=gateway.new_token("ingest"))
    assert len(gateway.values()) == 6


def test_schema_files_take_effect_without_a_restart_and_a_broken_one_keeps_the_last_good(gateway):
    def verdict(record):
        return gateway.request("POST", "plans:validate", record).status

    path, v3 = gateway.config_dir / "schemas" / "v3.json", envelope(plan_version="v3")
    assert verdict(v3) == 422
    path.write_text(schema_for("v3").decode(), encoding="utf-16")
    wait_for(lambda: verdict(v3) == 202, "the schema", timeout=5)
    assert gateway.request("PUT", "schemas/v3", schema_for("v3")).status == 409
    path.write_text('{"unevaluatedProperties": false}')
    assert "unevaluatedProperties" in wait_for(gateway.problems)["schema_broken"]["what"]
    assert verdict(v3) == 202
    path.write_text("true")
    wait_for(lambda: verdict(envelope(plan_version="v3", engine="x")) == 202, "the schema that takes anything")
    assert verdict(envelope(plan_version="v3", query_hash="short")) == 422
    path.unlink()
    wait_for(lambda: verdict(v3) == 422, "the version to go")


def test_validate_gives_partitions_tries_drafts_and_stores_nothing(gateway):
    long_hash = "f" * 64
    reply = gateway.post("plans:validate", ndjson([envelope(query_hash=long_hash), b"x"]), expect=207)
    assert [each["partition"] for each in reply["records"]] == [int(long_hash, 16) % 12, None]
    deep = schema_for("v3", raw_explain_output={"properties": {"Plan": {"additionalProperties": False}}})
    reply = gateway.post("plans:validate", deep + b"\n" + envelope(plan_version="v3"), expect=422, draft="v3")
    assert reply["rejections"][0]["detail"] == "raw_explain_output.Plan.* is not allowed"
    gateway.post("plans:validate", deep + envelope(), expect=403, draft="v3", token=gateway.new_token("ingest"))
    assert gateway.values() == [] and gateway.dead_letters()["total"] == 0


def test_trailers_are_not_headers(gateway):
    body, head = envelope(), f"Authorization: Bearer {gateway.token}\r\nX-Tenant-Id: acme\r\nTransfer-Encoding: chunked"
    trailers = f"traceparent: 00-{'a' * 32}-{'b' * 16}-01\r\nX-Filler: {'x' * 4000}\r\n"
    with socket.create_connection(("127.0.0.1", gateway.port)) as connection:
        connection.sendall(
            f"POST /api/v1/plans HTTP/1.1\r\nHost: gateway\r\n{head}\r\n\r\n{len(body):x}\r\n".encode() + body
        )
        connection.sendall(f"\r\n0\r\n{trailers}\r\n".encode())
        assert connection.recv(1000).startswith(b"HTTP/1.1 202")
    (message,) = gateway.messages()
    assert message.headers["tenant_id"] == "acme" and "traceparent" not in message.headers


def test_broken_utf16_is_refused_rather_than_changed(gateway):
    text = envelope(plan={"a": "x"}).decode().replace('"x"', '"\ud800"')
    assert gateway.send(text.encode("utf-16", "surrogatepass"), expect=400)["code"] == "broken_encoding"


def test_a_schema_whose_branches_multiply_cannot_stall_the_gateway(gateway):
    child = {"properties": {"child": {"$ref": "#/properties/raw_explain_output"}}}
    gateway.call("PUT", "schemas/v3", schema_for("v3", raw_explain_output={"allOf": [child, child]}))

    def nested(depth):
        return envelope(plan=json.loads('{"child":' * depth + "{}" + "}" * depth), plan_version="v3")

    (rejection,) = gateway.send([nested(5), nested(200)], expect=207)["rejections"]
    assert rejection["index"] == 1 and "too many steps" in rejection["detail"]
    gateway.call("PUT", "schemas/v3", schema_for("v3", raw_explain_output={"allOf": [child]}))
    gateway.send([nested(900)])


def test_a_log_that_nobody_reads_stops_nothing(new_gateway):
    gateway, (unread, log) = new_gateway(), os.pipe()
    fcntl.fcntl(log, fcntl.F_SETPIPE_SZ, 4096)
    gateway.log_path.touch()
    gateway.process = gateway.spawn("--serve", stdout=subprocess.DEVNULL, stderr=log)
    wait_for(gateway._answers)
    gateway.send([b"bad"] * 100, expect=422)
    gateway.send([envelope()])
    os.close(unread), os.close(log)


def test_many_envelopes_with_a_long_field_of_their_own(gateway):
    records = envelopes(300, sql="select " + "x" * 10_000)
    gateway.send(records)
    assert gateway.job_end(gateway.upload(records))["result_json"]["accepted"] == len(records)
