import json
import re
import subprocess
import urllib.request

import yaml

from support.common import ROOT, end, free_port, is_listening, run, wait_for
from support.envelopes import envelope, envelopes, fingerprint

RULES = ROOT / "resources" / "prometheus" / "rules.yml"
DASHBOARD = ROOT / "resources" / "grafana" / "dashboard.json"
TRACE_ID, PARENT_ID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def alerts():
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    assert group["name"] == "explain-ingestion-slo"
    return {rule["alert"]: rule for rule in group["rules"]}


def dashboard_queries():
    return [
        target["expr"] for panel in json.loads(DASHBOARD.read_text())["panels"] for target in panel.get("targets", [])
    ]


def test_every_series_is_there_from_the_start_and_then_counts(gateway):
    before = gateway.metrics()
    used = re.findall(
        r"\b(?:pipeline|ingest|callback)_\w+", " ".join([*dashboard_queries(), *(r["expr"] for r in alerts().values())])
    )
    assert set(used) - {name.split("{")[0] for name in before} == {"pipeline_consumer_lag"}
    assert 'ingest_flush_duration_seconds_bucket{le="0.15"}' in before

    gateway.send([*[envelope(1)] * 200, *envelopes(20, 2), b"bad"], expect=207)
    gateway.send(b"", expect=400)
    after = gateway.drained().metrics()
    partition = int(fingerprint(1), 16) % 12
    assert after.keys() == before.keys()
    assert (after["pipeline_validation_success_total"], after["pipeline_validation_failure_total"]) == (220, 1)
    assert (
        after['pipeline_dead_letters_total{reason="malformed_json"}']
        == after['pipeline_requests_refused_total{status="400"}']
        == 1
    )
    volume = after[f'pipeline_partition_records_total{{partition="{partition}"}}']
    assert volume >= 200 and abs(after["pipeline_partition_skew"] - volume / (220 / 12)) < 1e-9

    status = wait_for(lambda: sum((found := gateway.get("status"))["history"]["accepted_per_s"]) and found, "history")
    assert status["partitions"][partition]["hot_fingerprints"][0] == {
        "query_hash": fingerprint(1),
        "records": 200,
        "share": 200 / volume,
        "source": "operator",
    }
    (breach,) = status["breaches"]
    assert breach["name"] == "PartitionSkew" and fingerprint(1) in breach["cause"] and breach["next_step"]
    assert fingerprint(1) in gateway.command("status").out


def test_repeated_events_are_throttled(gateway):
    gateway.send([b"bad"] * 5000, expect=422)
    events = gateway.events("schema_validation_failed")
    assert 0 < len(events) < 100 and {"error", "payload_hash"} <= events[0].keys()


def test_the_rules_have_the_consoles_thresholds(gateway):
    rules = alerts()
    objectives = gateway.status()["objectives"]
    assert rules.keys() == {"GatewayDown", *(each["name"] for each in objectives)}
    for objective in objectives:
        rule = rules[objective["name"]]
        assert rule["labels"]["severity"] == objective["severity"]
        assert int(rule.get("for", "0m")[:-1]) * 60 == objective["for_s"]
        assert float(re.search(r"(?:>|==) ([\d.]+)", rule["expr"])[1]) == objective["threshold"]


def test_each_rule_fires_when_it_should_and_only_then():
    cases = ROOT / "tests" / "fixtures" / "rules_test.yml"
    checks = [check for test in yaml.safe_load(cases.read_text())["tests"] for check in test["promql_expr_test"]]
    fired = {
        name for check in checks for sample in check["exp_samples"] for name in re.findall('"(\\w+)"', sample["labels"])
    }
    assert fired == alerts().keys() and any(not check["exp_samples"] for check in checks)
    done = subprocess.run(["promtool", "test", "rules", cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_real_prometheus_scrapes_with_a_viewer_token_and_runs_the_dashboards_queries(gateway, tmp_path):
    def query(expression):
        try:
            with urllib.request.urlopen(
                f"http://127.0.0.1:{port}/api/v1/query", urllib.parse.urlencode({"query": expression}).encode()
            ) as reply:
                return json.load(reply)["data"]["result"]
        except urllib.error.HTTPError as error:
            assert error.code == 503, error.read()

    scrape = {
        "job_name": "forebay",
        "authorization": {"credentials": gateway.new_token("viewer")},
        "static_configs": [{"targets": [f"127.0.0.1:{gateway.port}"]}],
    }
    (tmp_path / "config.yml").write_text(
        yaml.dump({"global": {"scrape_interval": "1s"}, "rule_files": [str(RULES)], "scrape_configs": [scrape]})
    )
    port = free_port()
    flags = [
        f"--config.file={tmp_path}/config.yml",
        f"--storage.tsdb.path={tmp_path}/tsdb",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    prometheus = subprocess.Popen(["prometheus", *flags], stderr=subprocess.DEVNULL)
    try:
        gateway.send(envelopes(7))
        wait_for(lambda: is_listening(port))
        assert (
            wait_for(
                lambda: query("rate(up[1m])") and query("pipeline_validation_success_total"), "two scrapes", 60, 0.3
            )[0]["value"][1]
            == "7"
        )
        for expression in dashboard_queries():
            found = query(expression.replace("$__rate_interval", "1m").replace("$instance", ".*"))
            assert found or "consumer_lag" in expression, expression
    finally:
        end(prometheus)
    run("promtool", "check", "metrics", input=gateway.request("GET", "/metrics").body)


def fields_of(message):
    """A protobuf message, as lists of values by field number."""
    fields, at = {}, 0

    def varint():
        nonlocal at
        length = next(n for n, byte in enumerate(message[at:], 1) if byte < 0x80)
        at += length
        return sum((byte & 0x7F) << 7 * n for n, byte in enumerate(message[at - length : at]))

    while at < len(message):
        number, kind = divmod(varint(), 8)
        size = {0: 0, 1: 8, 5: 4}[kind] if kind != 2 else varint()
        value = varint() if kind == 0 else message[at : (at := at + size)]
        fields.setdefault(number, []).append(value)
    return fields


def test_spans_go_out_as_otlp_and_continue_the_senders_trace(new_gateway, receiver):
    def every_span():
        exports = [post for post in receiver.posts if post.path == "/v1/traces"]
        assert all(post.headers["Content-Type"] == "application/x-protobuf" for post in exports)
        scopes = [fields_of(fields_of(fields_of(post.body)[1][0])[2][0]) for post in exports]
        return [fields_of(span) for scope in scopes for span in scope[2]]

    def spans():
        return {span[5][0].decode(): span for span in reversed(every_span()) if span[1][0].hex() == TRACE_ID}

    gateway = new_gateway(environment={"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url("")}).start()
    trace = {"traceparent": f"00-{TRACE_ID}-{PARENT_ID}-01"}
    gateway.send([envelope()], headers=trace)
    (message,) = gateway.messages()
    gateway.upload([envelope(1)], headers=trace, callback_url=receiver.url())
    found = wait_for(lambda: len(now := spans()) == 3 and now, "the spans")
    request = found["ingest_request"]
    assert request[4][0].hex() == PARENT_ID
    (upload,) = [span for span in every_span() if span[2] == found["callback_delivery"][4]]
    assert (upload[5], upload[4]) == ([b"ingest_request"], request[4]) and upload[2] != request[2]
    assert found["ingest_flush"][4] == request[2]
    assert message.headers["traceparent"] == f"00-{TRACE_ID}-{request[2][0].hex()}-01"
    assert int.from_bytes(request[7][0], "little") < int.from_bytes(request[8][0], "little")
