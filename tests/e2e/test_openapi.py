"""Holds schemas/openapi.json against the routes in the source, and against what they answer."""

import json
import re

import jsonschema
import pytest

from support.common import ROOT, free_port, wait_for
from support.envelopes import envelope, ndjson, schema_for
from support.gateway import TOPIC, form

DOCUMENT = json.loads((ROOT / "schemas" / "openapi.json").read_text())
OPERATIONS = {
    (method.upper(), path): operation
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
ROLES = {
    "Anyone": set(),
    "EveryRole": {"ingest", "viewer", "operator"},
    "Senders": {"ingest", "operator"},
    "Readers": {"viewer", "operator"},
    "Operators": {"operator"},
}
GOOD, BAD = envelope(), envelope(query_hash="not hex")

FORMATS = jsonschema.FormatChecker(["uuid"])
# jsonschema checks this format only where a further package is installed.
FORMATS.checks("date-time")(
    lambda value: not isinstance(value, str) or re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", value)
)


def expanded(node):
    """With references followed, and objects closed: clients must allow for new fields, but ours are all documented."""
    if isinstance(node, list):
        return [expanded(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return expanded(DOCUMENT["components"][kind][name])
    closed = {"additionalProperties": False} if "properties" in node else {}
    return {**closed, **{key: expanded(value) for key, value in node.items()}}


def schemas_in(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if key == "schema":
            yield value
        elif isinstance(value, (dict, list)):
            yield from schemas_in(value)


def validate(value, schema):
    jsonschema.Draft202012Validator(schema, format_checker=FORMATS).validate(value)


class Tour:
    """Calls operations by their ids, and checks each request and reply against the document."""

    def __init__(self, gateway):
        self.gateway = gateway
        self.succeeded = set()

    def __call__(self, operation_id, *path_values, body=None, expect=200, headers=None, token=None, **query):
        ((method, path),) = [route for route, found in OPERATIONS.items() if found["operationId"] == operation_id]
        operation = expanded(OPERATIONS[method, path])
        parameters = {parameter["name"]: parameter for parameter in operation.get("parameters", [])}
        for name, value in query.items():
            validate(value, parameters[name]["schema"])
        assert ("requestBody" in operation) == (body is not None)
        if isinstance(body, dict):
            validate(body, operation["requestBody"]["content"]["application/json"]["schema"])

        path = re.sub("{.*?}", "{}", path).format(*path_values)
        reply = self.gateway.request(method, path, body, headers, token, **query)
        assert reply.status == expect, reply
        if expect < 300:
            self.succeeded.add(operation_id)
        responses = operation["responses"]
        response = responses[str(expect) if expect < 300 or str(expect) in responses else "default"]
        assert all(name in reply.headers for name in response.get("headers", {}))
        if "content" not in response:
            assert not reply.body
            return None
        media_type = reply.headers.get_content_type()
        value = reply.json if media_type.endswith("json") else reply.body.decode()
        validate(value, response["content"][media_type].get("schema", {}))
        if isinstance(value, dict) and "items" in value:
            assert value["items"], "an empty list says nothing about its items"
        return value


def test_it_has_the_routes_of_the_source_with_their_roles():
    source = "".join(path.read_text() for path in (ROOT / "pipeline" / "api").glob("*_routes.cpp"))
    routes = re.findall(r'\{"([A-Z]+)",\s+"(/[^"]+)",\s+Audience::(\w+),\s+Scope::(\w+)', source)
    assert len(routes) == source.count("Audience::")
    assert {
        route: ({choice["bearer"][0] for choice in operation["security"]}, operation.get("x-gateway-wide", False))
        for route, operation in OPERATIONS.items()
    } == {
        (method, path): (ROLES[audience], scope == "Gateway" and audience != "Anyone")
        for method, path, audience, scope in routes
    }


def test_it_is_well_formed():
    for schema in schemas_in(expanded([DOCUMENT["paths"], DOCUMENT["webhooks"]])):
        jsonschema.Draft202012Validator.check_schema(schema)
    for path, item in DOCUMENT["paths"].items():
        assert [parameter["name"] for parameter in item.get("parameters", [])] == re.findall("{(.*?)}", path)


def test_the_gateway_serves_it(gateway):
    assert gateway.get("openapi.json") == DOCUMENT


def visit_intake(call):
    for records, status in (([GOOD], 202), ([GOOD, BAD], 207), ([b'{"cut'], 422)):
        call("sendPlans", body=ndjson(records), expect=status)
        call("validatePlans", body=ndjson(records), expect=status)
    call("validatePlans", body=schema_for("v1") + GOOD, draft="v1", expect=202)
    call("validatePlans", body=b'{"type": 7}' + GOOD, draft="v1", expect=422)
    call("sendPlans", body=b"", expect=400)
    call("sendPlans", body=GOOD, token="", expect=401)
    call.gateway.drained()


def visit_dead_letters(call):
    cut, bad = (item["id"] for item in call("listDeadLetters", state="all", limit=10)["items"])
    for field in ("reason", "detail", "query_hash", "plan_version", "source"):
        call("groupDeadLetters", by=field)
    call("exportDeadLetters", q="cut")
    call("readPayload", cut)
    for request in ({"filter": {}, "dry_run": True}, {"ids": [cut], "rate": 10, "set": {"a": 1}, "remove": ["b"]}):
        call("readJob", call.gateway.job_end(call("replayDeadLetters", body=request, expect=201))["id"])
    for copy, status in ((BAD, 422), (GOOD, 202), (GOOD, 409)):
        call("resubmitDeadLetter", bad, body=copy, expect=status)
    call("discardDeadLetters", body={"filter": {"reason": "malformed_json"}})
    call("restoreDeadLetters", body={"ids": [bad]})
    call("readDeadLetter", bad)
    call("purgeDeadLetters", body={"ids": [cut]})
    call("readDeadLetter", cut, expect=404)


def visit_jobs_and_callbacks(call, receiver):
    target = {"url": receiver.url("/fail"), "secret": "long enough", "headers": {"X-Mine": "1"}}
    body, headers = form(("file", ndjson([GOOD, BAD])), ("callback_url", receiver.url()))
    upload = call("uploadFile", "plans", body=body, headers=headers, expect=202)
    call.gateway.job_end(upload)
    for kind in ("REPARSE", "DESCRIBE_PASS", "RELATION_PASS", "SAMPLE_REFRESH"):
        request = {"dataset_id": "plans", "job_kind": kind, "table_id": "t", "callback": target}
        call.gateway.job_end(call("createJob", body=request, expect=201))
    call.gateway.job_end(call.gateway.upload([BAD]))
    call("listJobs")
    call("listJobs", status="FAILED", kind="PARSE_AND_INGEST", dataset_id="plans")
    call("listJobEvents", upload["job_id"])
    call("cancelJob", upload["job_id"])
    call("listFiles", dataset_id="plans")
    call("deleteFile", upload["file_id"], expect=204)

    wait_for(lambda: all(item["attempts"] for item in call("listCallbacks")["items"]), "the first attempts")
    (callback,) = call("listJobCallbacks", upload["job_id"], status="DELIVERED")["items"]
    call("listCallbackAttempts", callback["id"])
    call("redeliverCallback", callback["id"])
    call("redeliverCallbacks", body={"filter": {"status": "PENDING"}, "as_of": call("listCallbacks")["as_of"]})
    webhook = expanded(DOCUMENT["webhooks"]["jobEnded"]["post"])
    for post in [each for each in receiver.wait(5) if each.path != "/alerts"]:
        validate(json.loads(post.body), webhook["requestBody"]["content"]["application/json"]["schema"])
        for header in webhook["parameters"]:
            if header.get("required") or header["name"] in post.headers:
                validate(post.headers[header["name"]], header["schema"])


def visit_topics(call):
    partition = call.gateway.messages()[0].partition
    call("readRecords", TOPIC, partition, offset=0, limit=1000, value_bytes=10)
    call("commitGroup", TOPIC, "readers", body={"offsets": {str(partition): 1}}, expect=204)
    call("readTopic", TOPIC)
    call("readGroup", TOPIC, "readers")
    call("forgetGroup", TOPIC, "readers", expect=204)


def visit_schemas_and_tokens(call):
    call("writeSchema", "v3", body=schema_for("v3"))
    (call.gateway.config_dir / "schemas" / "v4.json").write_text("{")
    call("writeSchema", "v4", body=schema_for("v4"), expect=409)
    call("listSchemas")
    call("readSchema", "v3")
    token = call("createToken", body={"role": "viewer", "name": "reader", "tenant_id": "acme"}, expect=201)
    call("whoAmI", token=token["token"])
    call("listTokens", token=token["token"], expect=403)
    call("listTokens")
    call("revokeToken", token["id"], expect=204)
    call("listAudit")


def visit_sources_and_incidents(call, receiver):
    queried = json.loads(GOOD)["query_hash"]
    call("changeSource", "operator", body={"rate_limit": 100_000, "expect_every_s": None})
    call("setSampling", queried, body={"keep": 0.5, "for_s": 60})
    call("sendPlans", body=GOOD, expect=202)
    call("listSampling")
    call("findRecords", query_hash=queried, limit=5)
    call("clearSampling", queried, expect=204)
    call("listSources", name="oper", query_hash=queried)
    call("testAlert", expect=202)
    post = wait_for(lambda: next((each for each in receiver.posts if each.path == "/alerts"), None))
    validate(json.loads(post.body), expanded(DOCUMENT["components"]["schemas"]["Alert"]))
    call("changeSource", "operator", body={"expect_every_s": 1})
    wait_for(lambda: call.gateway.get("incidents")["items"])
    call("changeSource", "operator", body={"expect_every_s": None})
    call("listIncidents", since="2026-03-01T10:00:00Z")


def visit_operation(call):
    for operation_id in ("readHealth", "readReadiness", "readMetrics", "readOpenApi", "readDrain", "startDrain"):
        call(operation_id)
    call("readHealth", challenge="abc")
    call("readReadiness", expect=503)
    call("sendPlans", body=GOOD, expect=503)
    wait_for(lambda: (status := call("readStatus"))["problems"] and status["history"]["time_ms"], "a full status")
    call("cancelDrain")


def visit_damage(call):
    call.gateway.stop()
    (call.gateway.data_dir / "spool.db").unlink()
    call.gateway.start()
    (report,) = call("listDamage")["items"]
    call("readStatus")
    call("acknowledgeDamage", body={"up_to": report["id"]})
    call("listDamage")


def test_every_operation_answers_as_documented(new_gateway, either_store, receiver):
    call = Tour(new_gateway(alert_url=receiver.url("/alerts"), **either_store).start())
    visit_intake(call)
    visit_dead_letters(call)
    visit_jobs_and_callbacks(call, receiver)
    visit_topics(call)
    visit_schemas_and_tokens(call)
    visit_sources_and_incidents(call, receiver)
    visit_operation(call)
    visit_damage(call)
    call("forwardEmbedded", expect=409)
    call.gateway.restart(kafka_brokers=f"127.0.0.1:{free_port()}")
    call("forwardEmbedded")
    call("discardEmbedded")
    assert call.succeeded == {operation["operationId"] for operation in OPERATIONS.values()}


@pytest.mark.parametrize("fault", [{"event": None}, {"event": 1}, {"created_at": "today"}, {"undocumented": 1}])
def test_a_wrong_reply_would_be_noticed(fault):
    schema = expanded(DOCUMENT["components"]["schemas"]["JobEvent"])
    event = {"created_at": "2026-03-01T10:00:00.000Z", "event": "created", "message": ""}
    validate(event, schema)
    with pytest.raises(jsonschema.ValidationError):
        validate({name: value for name, value in {**event, **fault}.items() if value is not None}, schema)
