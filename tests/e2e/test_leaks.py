"""No route shows or changes what its caller may not see, and no secret stands in a log or a file.

The routes come from the OpenAPI document, so a new one is tried as soon as it is described there.
"""

import base64
import itertools
import json
import re

import pytest

from support.common import ROOT, run, wait_for
from support.envelopes import envelope, ndjson, schema_for
from support.gateway import DLQ_TOPIC, TOPIC, form

DOCUMENT = json.loads((ROOT / "schemas" / "openapi.json").read_text())
OPERATIONS = [
    (method.upper(), path, operation)
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
]
CALLERS = list(itertools.product(["ingest", "viewer", "operator"], [None, "ours", "theirs"]))

# Each canary, by who may be shown it.
NOBODY = ["canary-secret", "canary-header", "canary-set-unused", "canary-search"]
OPERATORS = ["canary-plan", "canary key", "canary version", "canary engine", "canary-query", "canary-set-value"]
UNBOUND_OPERATORS = ["canary-default-query"]
# What the lists of the tenant `ours` show. It is not sealed.
READERS = ["canary-dataset", "canary-path", "canary-source"]


class Victim:
    """The data of the source canary-source in the tenant `ours`."""

    def __init__(self, gateway, receiver):
        self.gateway = gateway
        token = gateway.new_token("ingest", name="canary-source", tenant_id="ours")
        in_tenant = {"headers": {"X-Tenant-Id": "ours"}}
        gateway.call("PUT", "schemas/strict", {**json.loads(schema_for("strict")), "additionalProperties": False})
        plan = {"Filter": "canary-plan"}
        records = [
            envelope(0, plan),
            envelope(1, plan, plan_version="strict", **{"canary key": 1}),
            envelope(2, plan, plan_version="canary version"),
            envelope(3, plan, engine="canary engine"),
            b'{"canary key":1,"canary key":2,' + envelope(4, plan)[1:],
            envelope(5, [plan]),
        ]
        gateway.send(records, token=token, headers={"Idempotency-Key": "k"}, expect=207)
        callback = {
            "callback_url": receiver.url("/echo/canary-path?token=canary-query"),
            "callback_secret": "canary-secret",
            "callback_headers": '{"X-Key": "canary-header"}',
        }
        upload = gateway.upload(records, dataset="canary-dataset", token=token, **callback)
        jobs = [gateway.job_end(upload)]
        for kind in ("DESCRIBE_PASS", "SAMPLE_REFRESH"):
            request = {"dataset_id": "canary-dataset", "job_kind": kind}
            jobs.append(gateway.job_end(gateway.post("ingest-jobs", request, token=token, expect=201)))
        for request in (
            {"filter": {"q": "canary-search"}, "set": {"note": "canary-set-unused"}},
            {"filter": {"plan_version": "v1"}, "set": {"plan_version": "v2", "note": "canary-set-value"}},
        ):
            jobs.append(gateway.job_end(gateway.post("dead-letters:replay", request, expect=201, **in_tenant)))
        wait_for(lambda: gateway.drained().get("callbacks", status="DEAD")["total"] == len(jobs), "the callbacks")

        def ids(path, **query):
            return [item["id"] for item in gateway.get(path, **query)["items"]]

        # By the part of a path that stands before a parameter.
        self.values = {
            "ingest-jobs": ids("ingest-jobs"),
            "dead-letters": ids("dead-letters", state="all"),
            "callbacks": ids("callbacks"),
            "files": [upload["file_id"]],
            "datasets": ["elsewhere"],
            "topics": [TOPIC, DLQ_TOPIC],
            "partitions": range(12),
            "groups": ["readers"],
            "schemas": ["strict"],
            "tokens": ["nobody"],
            "sources": ["canary-source"],
            "sampling": ["0123456789abcdef"],
        }
        self.ids = [
            each for name in ("ingest-jobs", "dead-letters", "callbacks", "files") for each in self.values[name]
        ]

    def paths(self, template):
        """A route with a new kind of parameter fails here until it has values."""
        choices = [self.values[name] for name in re.findall(r"([\w-]+)/{\w+}", template)]
        return [re.sub(r"{\w+}", "{}", template).format(*values) for values in itertools.product(*choices)]

    def bodies(self, operation):
        """Each with its headers: whatever might reach the victim's data through a request's body."""
        if "requestBody" not in operation:
            return [(None, {})]
        if "multipart/form-data" in operation["requestBody"].get("content", {}):
            return [form(("file", ndjson([envelope()])))]
        jobs = [
            {"dataset_id": "canary-dataset", "job_kind": kind, "request_json": {"all": True}, **file}
            for kind in ("REPARSE", "SAMPLE_REFRESH")
            for file in ({}, {"file_id": self.values["files"][0]})
        ]
        selections = [{"filter": {}}, {"filter": {"state": "all"}}, {"ids": self.ids}]
        return [(body, {}) for body in [*jobs, *selections, {}, envelope()]]

    def state(self):
        ours = {"headers": {"X-Tenant-Id": "ours"}, "limit": 200}
        lists = [self.gateway.get(path, **ours) for path in ("ingest-jobs", "files", "callbacks")]
        items = [
            item for each in [*lists, self.gateway.get("dead-letters", state="all", **ours)] for item in each["items"]
        ]
        sent = [each for each in self.gateway.messages() if b"canary" in each.value]
        return [item for item in items if item["id"] in self.ids], len(sent)


def text_of(reply):
    encoded = re.findall(rb'_base64":"([^"]*)"', reply.body)
    return (reply.body + b"".join(map(base64.b64decode, encoded))).decode(errors="replace")


def queries_for(operation):
    names = {parameter.get("name") for parameter in operation.get("parameters", [])}
    groupings = [{"by": field, "state": "all"} for field in ("detail", "plan_version", "source")]
    return groupings if "by" in names else [{}, {"state": "all"}] if "dead" in str(operation["tags"]).lower() else [{}]


def tour(victim, token, methods):
    """Yields each request, and what was answered apart from the request's own words."""
    for (method, template, operation), named in itertools.product(OPERATIONS, [{}, {"X-Tenant-Id": "ours"}]):
        if method not in methods:
            continue
        for path, query, (body, headers) in itertools.product(
            victim.paths(template), queries_for(operation), victim.bodies(operation)
        ):
            reply = victim.gateway.request(method, path, body, {**headers, **named}, token, fresh=True, **query)
            assert reply.status != 500, (method, path, reply)
            text = text_of(reply)
            for own in (
                re.findall(r"canary-dataset|[0-9a-f-]{36}", f"{path} {body}") if reply.status >= 400 or body else []
            ):
                text = text.replace(own, "")
            yield (method, path, query, body), text


@pytest.fixture
def victim(new_gateway, either_store, receiver):
    default = receiver.url("/echo?token=canary-default-query")
    settings = {"callback_allow": "127.0.0.1", "callback_backoff_s": 0, "default_callback_url": default}
    return Victim(new_gateway(**settings, **either_store).start(), receiver)


def test_no_role_is_shown_more_than_it_may_see(victim):
    for role, tenant in CALLERS:
        reads = role != "ingest" and tenant != "theirs"
        allowed = {
            *(READERS + victim.ids if reads else []),
            *(OPERATORS if reads and role == "operator" else []),
            *(UNBOUND_OPERATORS if (role, tenant) == ("operator", None) else []),
        }
        token = victim.gateway.new_token(role, **({"tenant_id": tenant} if tenant else {}))
        seen = set()
        for request, text in tour(victim, token, ["GET"]):
            found = {each for each in NOBODY + OPERATORS + UNBOUND_OPERATORS + READERS + victim.ids if each in text}
            assert found <= allowed, (role, tenant, request)
            seen |= found
        # The repaired copy is only on the topic, which is the whole gateway's.
        assert allowed - seen <= ({"canary-set-value"} if tenant else set()), "the tour misses what it looks for"


def test_no_stranger_changes_or_reuses_anothers_data(victim):
    before = victim.state()
    for role, tenant in CALLERS:
        if role == "operator" and tenant != "theirs":
            continue
        token = victim.gateway.new_token(role, **({"tenant_id": tenant} if tenant else {}))
        for request, text in tour(victim, token, ["POST", "PUT", "PATCH", "DELETE"]):
            assert "canary" not in text and not any(each in text for each in victim.ids), (role, tenant, request)
        wait_for(lambda: victim.gateway.status()["jobs"] == {"pending": 0, "running": 0}, "its jobs to end")
        assert victim.state() == before, (role, tenant)


def test_no_canary_stands_in_a_log_or_a_file(victim, either_store, request):
    victim.gateway.kill()
    stored = {path: path.read_bytes() for path in victim.gateway.directory.rglob("*") if path.is_file()}
    if either_store:
        postgres = request.getfixturevalue("postgres")
        dump = run(postgres.bin / "pg_dump", either_store["database_url"])
        stored["PostgreSQL"] = dump + b"".join(bytes.fromhex(each.decode()) for each in re.findall(rb"\\x(\w+)", dump))
    assert any(b"canary-dataset" in content for content in stored.values()), "the search finds nothing at all"
    for (place, content), canary in itertools.product(stored.items(), NOBODY + OPERATORS + UNBOUND_OPERATORS):
        assert canary.encode() not in content, (place, canary)


def test_an_ingest_token_follows_and_reuses_what_was_made_under_its_name(gateway, receiver):
    token = gateway.new_token("ingest", name="agent")
    upload = gateway.upload([envelope()], token=token)
    gateway.job_end(upload), gateway.job_end(gateway.upload([envelope(1)]))
    gateway.command("token", "revoke", "agent")
    token = gateway.new_token("ingest", name="agent")
    assert [job["id"] for job in gateway.get("ingest-jobs", token=token)["items"]] == [upload["job_id"]]
    request = {"dataset_id": "plans", "job_kind": "DESCRIBE_PASS"}
    assert gateway.post("ingest-jobs", request, token=token, expect=201)["file_id"] == upload["file_id"]


def test_a_sealed_query_still_reaches_the_receiver_and_still_filters(gateway, receiver):
    urls = [receiver.url("/ok?token=" + each) for each in ("first", "second")]
    for url in urls:
        gateway.job_end(gateway.upload([envelope()], callback_url=url))
    assert sorted(post.path for post in receiver.wait(2)) == ["/ok?token=first", "/ok?token=second"]
    assert [each["callback_url"] for each in gateway.get("callbacks", callback_url=urls[0])["items"]] == urls[:1]
    guess = gateway.get("callbacks", callback_url=urls[0], token=gateway.new_token("viewer"))
    assert [each["callback_url"] for each in guess["items"]] == [receiver.url("/ok")] * 2
