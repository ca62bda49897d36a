"""What other programs expect of this one: proxies, OpenTelemetry's variables, HTTP's rules."""

import email.utils
import shutil
import socket
import subprocess
import time

import pytest

from support.common import Unavailable, end, free_port, is_listening, run, wait_for
from support.envelopes import envelope, ndjson

# It leads to this machine's loopback, and does not count as loopback.
HERE = "0.0.0.0"


@pytest.fixture
def proxy(tmp_path):
    if not shutil.which("tinyproxy"):
        raise Unavailable("tinyproxy is not installed")
    port, config, log = free_port(), tmp_path / "proxy.conf", tmp_path / "proxy.log"
    config.write_text(f'Port {port}\nListen 127.0.0.1\nBasicAuth user secret\nLogLevel Connect\nLogFile "{log}"\n')
    process = subprocess.Popen(["tinyproxy", "-d", "-c", config])
    wait_for(lambda: is_listening(port))
    process.url = f"http://user:secret@127.0.0.1:{port}"
    process.requests = lambda: [line.split("): ")[1] for line in log.read_text().splitlines() if "Request (" in line]
    yield process
    end(process)


def attempt(gateway, url):
    job = gateway.upload([envelope()], callback_url=url)
    callbacks = f"ingest-jobs/{job['job_id']}/callbacks"
    return wait_for(lambda: [each for each in gateway.get(callbacks)["items"] if each["attempts"]])[0]


def test_callbacks_spans_and_commands_go_through_a_proxy(new_gateway, proxy, receiver):
    variables = {"HTTP_PROXY": proxy.url, "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url("", HERE)}
    gateway = new_gateway(environment=variables, alert_url=receiver.url("/alert", HERE)).start()
    assert attempt(gateway, receiver.url("/loopback"))["status"] == "DELIVERED"
    gateway.upload([envelope()], callback_url=receiver.url("/guarded", HERE), expect=422)
    gateway.command("alerts", "test", FOREBAY_URL=f"http://{HERE}:{gateway.port}", FOREBAY_TOKEN=gateway.token)
    wait_for(lambda: {"/alert", "/v1/traces"} <= {post.path for post in receiver.posts})
    seen = "\n".join(proxy.requests())
    assert all(path in seen for path in ("/alert ", "/v1/traces ", "/alerts:test ")) and "127.0.0.1" not in seen


@pytest.mark.parametrize("exempt", ["", "*", "example.invalid, 0.0.0.0", "0.0.0.0/8"])
def test_a_guarded_callback_is_tunnelled_to_the_address_that_was_checked(new_gateway, proxy, receiver, exempt):
    gateway = new_gateway(environment={"http_proxy": proxy.url, "NO_PROXY": exempt}, callback_allow=HERE).start()
    assert attempt(gateway, receiver.url("/fail", HERE))["last_status_code"] == 500
    assert proxy.requests() == ([] if exempt else [f"CONNECT {HERE}:{receiver.server_port} HTTP/1.1"])


def test_a_proxys_refusal_is_named_without_its_password(new_gateway, proxy, receiver):
    gateway = new_gateway(
        environment={"HTTPS_PROXY": proxy.url.replace("secret", "wrong")}, callback_allow=HERE
    ).start()
    error = attempt(gateway, receiver.url("/ok", HERE).replace("http:", "https:"))["last_error"]
    assert "the proxy 127.0.0.1" in error and "answered 40" in error and "wrong" not in error


SAMPLED = {"traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}


@pytest.mark.parametrize(
    "variables, headers, least, most",
    [
        ({"OTEL_SDK_DISABLED": "TRUE"}, SAMPLED, 0, 0),
        ({"OTEL_TRACES_EXPORTER": "none"}, SAMPLED, 0, 0),
        ({"OTEL_TRACES_SAMPLER": "always_off"}, SAMPLED, 0, 0),
        ({"OTEL_TRACES_SAMPLER": "parentbased_always_off"}, {}, 0, 0),
        ({"OTEL_TRACES_SAMPLER": "parentbased_always_off"}, SAMPLED, 200, 200),
        ({"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.25"}, {}, 15, 90),
        (
            {"OTEL_TRACES_SAMPLER": "odd", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "", "OTEL_SDK_DISABLED": ""},
            {},
            200,
            200,
        ),
    ],
)
def test_opentelemetrys_variables_choose_the_spans(new_gateway, receiver, variables, headers, least, most):
    gateway = new_gateway(environment={"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url(""), **variables}).start()
    for _ in range(200):
        gateway.send([envelope()], headers=headers)
    gateway.stop()
    assert least <= sum(post.body.count(b"ingest_request") for post in receiver.posts) <= most


def test_they_name_the_resource_and_the_headers(new_gateway, receiver):
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url(""),
        "OTEL_EXPORTER_OTLP_HEADERS": "x-general=1",
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS": "x-traces=a%20b",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=plans,team=db%2Cops",
        "OTEL_SERVICE_NAME": "",
    }
    new_gateway(environment=variables).start().send([envelope()])
    post = receiver.wait()[0]
    assert (post.headers["x-traces"], post.headers["x-general"]) == ("a b", None)
    assert b"service.name\x12\x07\n\x05plans" in post.body and b"db,ops" in post.body


@pytest.mark.parametrize(
    "head, status",
    [
        ("GET /healthz HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: gzip", 400),
        ("GET /healthz HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: gzip, chunked", 400),
        ("GET /healthz HTTP/1.1", 400),
        ("GET /healthz HTTP/1.1\r\nHost: a\r\nHost: b", 400),
        ("GET /healthz HTTP/1.0", 200),
        ("GET http://127.0.0.1/healthz HTTP/1.1\r\nHost: a\r\nConnection: close", 200),
    ],
)
def test_a_head_is_read_as_the_rfcs_say(gateway, head, status):
    with socket.create_connection(("127.0.0.1", gateway.port)) as connection:
        connection.sendall(f"{head}\r\n\r\nGET /healthz HTTP/1.1\r\nHost: a\r\n\r\n".encode())
        answer = connection.makefile("rb").read().decode()
    assert answer.startswith(f"HTTP/1.1 {status}") and answer.count("\r\nContent-Length") == 1
    date = answer.split("\r\nDate: ")[1].split("\r\n")[0]
    assert abs(email.utils.parsedate_to_datetime(date).timestamp() - time.time()) < 60 and date.endswith(" GMT")


def test_draft_7_is_taken_where_it_means_the_same(gateway):
    def save(expect, **keywords):
        schema = {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "definitions": {"e": {"const": "mysql"}},
            **keywords,
        }
        return gateway.call("PUT", "schemas/v3", schema, expect=expect)

    save(200, properties={"engine": {"$ref": "#/definitions/e", "description": "Which."}})
    gateway.send([envelope(plan_version="v3", engine="mysql")])
    gateway.send([envelope(plan_version="v3", engine="other")], expect=422)
    assert "beside $ref" in save(422, properties={"engine": {"$ref": "#/definitions/e", "minLength": 9}})["detail"]
    assert "not in draft 7" in save(422, dependentRequired={"a": ["b"]})["detail"]
    assert "maxLength" in save(422, pattern="^.{1,1024}$")["detail"]
    assert "look-around" in save(422, pattern="a(?=b)")["detail"]


def test_a_zstd_window_over_the_limit_is_named(gateway):
    assert "--long=26" in gateway.send(run("zstd", "--long", input=ndjson([envelope()])), expect=400)["detail"]
    gateway.send(run("zstd", "--long=26", input=ndjson([envelope()])))
