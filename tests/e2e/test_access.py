import json
import re
import shutil

import pytest

from support.certificates import Authority
from support.common import ROOT, wait_for
from support.envelopes import envelope, envelopes
from support.receiver import Receiver

INGEST, VIEWER, TENANT = "ingest", "viewer", "a token bound to a tenant"
EVERYONE = {INGEST, VIEWER, TENANT}
# Who besides an unbound operator may call each route.
ROUTES = {
    "POST /api/v1/plans": {INGEST, TENANT},
    "POST /api/v1/plans:validate": {INGEST, TENANT},
    "GET /metrics": {VIEWER},
    "GET /api/v1/status": {VIEWER},
    "GET /api/v1/whoami": EVERYONE,
    "GET /api/v1/openapi.json": EVERYONE,
    "GET /api/v1/drain": {VIEWER},
    "POST /api/v1/drain": set(),
    "DELETE /api/v1/drain": set(),
    "GET /api/v1/damage": {VIEWER},
    "POST /api/v1/damage:acknowledge": set(),
    "GET /api/v1/sources": {VIEWER},
    "PATCH /api/v1/sources/{name}": set(),
    "GET /api/v1/sampling": {VIEWER},
    "PUT /api/v1/sampling/{query_hash}": set(),
    "DELETE /api/v1/sampling/{query_hash}": set(),
    "GET /api/v1/incidents": {VIEWER},
    "POST /api/v1/alerts:test": set(),
    "POST /api/v1/embedded:forward": set(),
    "POST /api/v1/embedded:discard": set(),
    "GET /api/v1/records": set(),
    "GET /api/v1/audit": {VIEWER, TENANT},
    "GET /api/v1/topics/{topic}": {VIEWER},
    "GET /api/v1/topics/{topic}/partitions/{partition}/records": set(),
    "GET /api/v1/topics/{topic}/groups/{group}": {VIEWER},
    "PUT /api/v1/topics/{topic}/groups/{group}": set(),
    "DELETE /api/v1/topics/{topic}/groups/{group}": set(),
    "GET /api/v1/schemas": {VIEWER},
    "GET /api/v1/schemas/{version}": {VIEWER},
    "PUT /api/v1/schemas/{version}": set(),
    "GET /api/v1/tokens": set(),
    "POST /api/v1/tokens": set(),
    "DELETE /api/v1/tokens/{id}": set(),
    "GET /api/v1/dead-letters": {VIEWER, TENANT},
    "GET /api/v1/dead-letters/groups": {VIEWER, TENANT},
    "GET /api/v1/dead-letters:export": {TENANT},
    "GET /api/v1/dead-letters/{id}": {VIEWER, TENANT},
    "GET /api/v1/dead-letters/{id}/payload": {TENANT},
    "POST /api/v1/dead-letters:replay": {TENANT},
    "POST /api/v1/dead-letters/{id}:resubmit": {TENANT},
    "POST /api/v1/dead-letters:discard": {TENANT},
    "POST /api/v1/dead-letters:restore": {TENANT},
    "POST /api/v1/dead-letters:purge": {TENANT},
    "POST /api/v1/datasets/{dataset}/files:async": {INGEST, TENANT},
    "POST /api/v1/ingest-jobs": {INGEST, TENANT},
    "GET /api/v1/ingest-jobs": EVERYONE,
    "GET /api/v1/ingest-jobs/{id}": EVERYONE,
    "GET /api/v1/ingest-jobs/{id}/events": EVERYONE,
    "GET /api/v1/ingest-jobs/{id}/callbacks": EVERYONE,
    "POST /api/v1/ingest-jobs/{id}:cancel": {INGEST, TENANT},
    "GET /api/v1/files": {VIEWER, TENANT},
    "DELETE /api/v1/files/{id}": {TENANT},
    "GET /api/v1/callbacks": {VIEWER, TENANT},
    "GET /api/v1/callbacks/{id}/attempts": {VIEWER, TENANT},
    "POST /api/v1/callbacks/{id}:redeliver": {TENANT},
    "POST /api/v1/callbacks:redeliver": {TENANT},
}


def routes_in_source():
    source = "".join(path.read_text() for path in (ROOT / "pipeline" / "api").glob("*_routes.cpp"))
    return {" ".join(route) for route in re.findall(r'\{"(GET|POST|PUT|PATCH|DELETE)",\s+"(/[^"]+)"', source)}


def test_every_route_against_every_role(gateway):
    assert routes_in_source() == {*ROUTES, "GET /healthz", "GET /readyz"}
    tokens = {role: gateway.new_token(role) for role in (INGEST, VIEWER, "operator")}
    tokens[TENANT] = gateway.new_token("operator", tenant_id="acme")
    for route, allowed in ROUTES.items():
        method, path = re.sub("{.*?}", "x", route).split()
        for bad in ("", "fby_wrong"):
            assert gateway.request(method, path, token=bad).status == 401, route
        for who, token in tokens.items():
            status = gateway.request(method, path, token=token).status
            assert status not in (401, 405, 500) and (status != 403) == (who in {*allowed, "operator"}), (route, who)
    assert gateway.request("GET", "dead-letters", token=tokens[VIEWER], q="x").status == 403
    assert [gateway.request("GET", path, token="").status for path in ("/healthz", "/readyz")] == [200, 200]


def test_another_tenants_token_sees_and_changes_nothing(new_gateway, either_store, receiver):
    gateway = new_gateway(callback_allow="127.0.0.1", callback_backoff_s=0, **either_store).start()
    ours, theirs = (gateway.new_token("operator", tenant_id=tenant) for tenant in ("ours", "theirs"))
    job = gateway.upload([envelope(), b'{"bad"'], token=ours, callback_url=receiver.url("/fail"))
    gateway.job_end(job)
    letter = gateway.dead_letters(token=ours)["items"][0]["id"]
    callback = wait_for(lambda: gateway.get("callbacks", token=ours, status="DEAD")["items"])[0]["id"]
    gateway.post(f"dead-letters/{letter}:resubmit", b"still bad", token=ours, expect=422)
    ids = {"dead-letters": letter, "ingest-jobs": job["job_id"], "files": job["file_id"], "callbacks": callback}

    for route in [route for route, allowed in ROUTES.items() if TENANT in allowed]:
        method, path = route.split()
        if "{id}" in path:
            path = path.replace("{id}", ids[path.split("/")[3]])
            assert gateway.request(method, path, b"{}" if method == "POST" else None, token=theirs).status == 404, route
        elif method == "GET" and "items" in (mine := gateway.get(path, token=ours)):
            assert mine["items"] and gateway.get(path, token=theirs)["items"] == [], route
    for selection in ({"filter": {}}, {"ids": [letter]}):
        for action in ("discard", "restore", "purge"):
            assert gateway.post(f"dead-letters:{action}", selection, token=theirs)["count"] == 0
        replay = gateway.job_end(gateway.post("dead-letters:replay", selection, token=theirs, expect=201))
        assert replay["result_json"]["replayed"] + replay["result_json"]["failed"] == 0
    assert gateway.post("callbacks:redeliver", {"filter": {}}, token=theirs)["count"] == 0
    request = {"dataset_id": "plans", "job_kind": "SAMPLE_REFRESH", "file_id": job["file_id"]}
    gateway.post("ingest-jobs", request, token=theirs, expect=404)
    gateway.send([envelope()], token=theirs, headers={"X-Tenant-Id": "ours"}, expect=403)

    gateway.send([envelope()], headers={"X-Tenant-Id": "named"})
    gateway.send([envelope()])
    assert [each.headers["tenant_id"] for each in gateway.messages()] == ["ours", "named", "default"]


def test_tokens_by_command(gateway):
    token = gateway.command("token", "create", "--role", "ingest", "--name", "agent-1").out
    assert re.fullmatch(r"\S+\n", token)
    gateway.send([b"bad"], expect=422, token=token.strip())
    assert gateway.dead_letters()["items"][0]["source"] == "agent-1"
    assert "agent-1" in (listed := gateway.command("token", "list").out) and token.strip() not in listed
    gateway.crash().send(envelopes(1), token=token.strip())
    gateway.command("token", "revoke", "agent-1")
    gateway.send(envelopes(1), token=token.strip(), expect=401)
    gateway.command("token", "create", "--role", "root", expect=2)


def test_a_token_on_disk_goes_only_to_the_gateway_that_made_it(gateway):
    with Receiver() as stranger:
        assert "FOREBAY_TOKEN" in gateway.command("status", "--url", stranger.url(""), expect=1).err
        assert stranger.posts and all("Authorization" not in post.headers for post in stranger.posts)
    gateway.command("status", "--url", f"http://localhost:{gateway.port}", FOREBAY_DATA_DIR="/nonexistent")


def test_tls_on_the_listener_with_a_certificate_that_is_renewed(new_gateway, tmp_path):
    first, second = Authority(tmp_path, "first"), Authority(tmp_path, "second")
    certificate, key = first.issue()
    gateway = new_gateway(tls_cert=certificate, tls_key=key)
    gateway.ca_file = first.certificate
    gateway.start().send(envelopes(2000))
    gateway.job_end(gateway.upload(envelopes(20_000)))
    assert json.loads(gateway.command("status", "--json").out)["intake"]["accepted_total"] == 22_000
    remote = {"FOREBAY_DATA_DIR": "/nonexistent", "FOREBAY_URL": gateway.url, "FOREBAY_TOKEN": gateway.token}
    assert "--ca-file" in gateway.command("status", expect=1, **remote).err
    gateway.command("status", "--ca-file", first.certificate, **remote)

    for renewed, path in zip(second.issue(), (certificate, key)):
        shutil.copy(renewed, path)
    wait_for(lambda: gateway.command("status", "--ca-file", second.certificate, expect=None, **remote).returncode == 0)


@pytest.mark.parametrize("broken", ["tls_cert", "tls_key"])
def test_a_certificate_that_cannot_serve_is_named(new_gateway, tmp_path, broken):
    files = dict(zip(("tls_cert", "tls_key"), Authority(tmp_path).issue()))
    files[broken].write_text("not PEM")
    assert broken in new_gateway(**files).command("--serve", expect=1).err


def test_a_wrong_method_is_told_the_right_one(gateway):
    reply = gateway.request("GET", "plans")
    assert (reply.status, reply.headers["Allow"]) == (405, "POST")
