import base64
import json
import socket
import subprocess
import sys

import pytest

from support.certificates import Authority
from support.common import ROOT, end, free_port, is_listening, run, wait_for
from support.envelopes import envelope
from support.receiver import Receiver

ONE = [envelope()]
SECRET = "pässword of the receiver"


def callback_of(gateway, job, condition=lambda row: row["attempts"]):
    path = f"ingest-jobs/{job['job_id']}/callbacks"
    return wait_for(lambda: [row for row in gateway.get(path)["items"] if condition(row)], "the callback")[0]


def attempts_of(gateway, row):
    return gateway.get(f"callbacks/{row['id']}/attempts")["items"]


def openssl_hmac(key, data):
    return run("openssl", "dgst", "-sha256", "-binary", "-mac", "HMAC", "-macopt", "hexkey:" + key.hex(), input=data)


@pytest.mark.parametrize(
    "secret, key", [(SECRET, SECRET.encode()), ("whsec_AAECAwQFBgc=", bytes(range(8)))], ids=["text", "whsec"]
)
def test_the_post_is_the_job_with_both_signatures(new_gateway, either_store, receiver, secret, key):
    gateway = new_gateway(**either_store).start()
    custom = json.dumps({"Authorization": "Bearer hidden-value", "user-agent": "mine"})
    job = gateway.upload(ONE, callback_url=receiver.url("/ok?a=%20b"), callback_secret=secret, callback_headers=custom)
    (post,), row = receiver.wait(), callback_of(gateway, job)
    assert post.path == "/ok?a=%20b" and json.loads(post.body) == gateway.job_end(job)
    signed = f"{row['id']}.{post.headers['webhook-timestamp']}.".encode() + post.body
    expected = {
        "Content-Type": "application/json",
        "User-Agent": "mine",
        "Authorization": "Bearer hidden-value",
        "X-Flyquery-Event": "ingest.succeeded",
        "X-Flyquery-Job-Id": job["job_id"],
        "X-Flyquery-Signature": "sha256=" + openssl_hmac(secret.encode(), post.body).hex(),
        "webhook-id": row["id"],
        "webhook-signature": "v1," + base64.b64encode(openssl_hmac(key, signed)).decode(),
    }
    assert {name: post.headers.get_all(name) for name in expected} == {
        name: [value] for name, value in expected.items()
    }
    assert (row["status"], row["last_status_code"], row["next_attempt_at"]) == ("DELIVERED", 200, None)
    assert gateway.events("callback_delivered")[0]["job_id"] == job["job_id"]


def test_the_manuals_receiver_takes_the_right_secret_only(gateway):
    port = free_port()
    command = [sys.executable, ROOT / "docs" / "examples" / "receiver.py", str(port)]
    process = subprocess.Popen(
        command, env={"CALLBACK_SECRET": SECRET}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    try:
        wait_for(lambda: is_listening(port))
        jobs = [
            gateway.upload(ONE, callback_url=f"http://localhost:{port}", callback_secret=s)
            for s in ("not the secret", SECRET)
        ]
        assert [callback_of(gateway, job)["last_status_code"] for job in jobs] == [401, 204]
        assert process.stdout.readline().decode().startswith(jobs[1]["job_id"] + " SUCCEEDED")
    finally:
        end(process)


def test_five_failures_make_it_dead_and_redelivery_starts_anew(new_gateway, either_store, receiver):
    gateway = new_gateway(callback_backoff_s="0,0.05,0.05,0.05,0.05", **either_store).start()
    receiver.status = 503
    job = gateway.upload([b'{"bad'], callback_url=receiver.url())
    row = callback_of(gateway, job, lambda row: row["status"] == "DEAD")
    assert (row["attempts"], row["event_type"], len({post.body for post in receiver.posts})) == (5, "ingest.failed", 1)
    assert (
        receiver.posts[0].headers["User-Agent"] == "flyquery-callback/26"
        and "webhook-signature" not in receiver.posts[0].headers
    )
    logged = wait_for(lambda: len(events := gateway.events("callback_attempt_failed")) == 5 and events)
    assert [(each["attempts"], each["terminal"]) for each in logged] == [(f"{n}/5", n == 5) for n in range(1, 6)]
    wait_for(lambda: gateway.metrics()['callback_outbox_rows{status="DEAD"}'] == 1)
    assert "CallbackDead" in [each["name"] for each in gateway.status()["breaches"]]
    assert row["id"] in gateway.command("callbacks", "list", "--status", "DEAD").out

    gateway.post(f"callbacks/{row['id']}:redeliver")
    wait_for(lambda: len(attempts_of(gateway, row)) == 10)
    receiver.status = 204
    assert gateway.command_json("callbacks", "redeliver", "--all")["count"] == 1
    callback_of(gateway, job, lambda row: row["status"] == "DELIVERED")
    assert [each["status_code"] for each in attempts_of(gateway, row)] == [503] * 10 + [204]
    assert gateway.get("audit", action="redeliver")["total"] == 2


MISBEHAVIOURS = {
    "/hang": (None, "timed out"),
    "/drip": (None, "timed out"),
    "/reset": (None, "reading the reply"),
    "/hangup": (None, "closed the connection"),
    "/halfhead": (None, "closed the connection"),
    "/headers": (None, "headers are too long"),
    "/redirect": (302, "redirects are not followed"),
    "/huge": (500, "answered 500"),
    "/nul": (500, "answered 500"),
    "/echo": (500, "answered 500"),
    "/dripbody": (200, None),
    "/chunked": (201, None),
}


def test_each_misbehaving_receiver_is_one_attempt_with_its_cause(new_gateway, either_store, receiver):
    gateway = new_gateway(callback_request_timeout_s=2, **either_store).start()
    bundle = {"callback_headers": '{"X-Key": "hidden-value"}'}
    jobs = {path: gateway.upload(ONE, callback_url=receiver.url(path), **bundle) for path in MISBEHAVIOURS}
    refused = gateway.upload(ONE, callback_url=f"http://127.0.0.1:{free_port()}/")
    replies = {}
    for path, (status, cause) in MISBEHAVIOURS.items():
        row = callback_of(gateway, jobs[path])
        (attempt,) = attempts_of(gateway, row)
        assert attempt["status_code"] == status and (
            cause in attempt["error"] if cause else row["status"] == "DELIVERED"
        ), path
        replies[path] = attempt["reply"]
    assert sorted(post.path for post in receiver.posts) == sorted(MISBEHAVIOURS)
    assert (len(replies["/huge"]), replies["/nul"], replies["/chunked"]) == (4096, "a\0b\ufffd", "in parts")
    assert "X-Key: [hidden]" in replies["/echo"]
    assert "refused" in callback_of(gateway, refused)["last_error"]


def test_stalled_receivers_delay_no_other(new_gateway, receiver):
    gateway = new_gateway(callback_request_timeout_s=120, callback_poll_interval_s=3600, flush_interval_ms=0).start()
    for _ in range(60):
        gateway.upload(ONE, callback_url=receiver.url("/hang"))
    assert callback_of(gateway, gateway.upload(ONE, callback_url=receiver.url()))["status"] == "DELIVERED"
    assert gateway.get("callbacks", status="PENDING")["total"] == 60
    gateway.stop()


def test_https_needs_a_certificate_that_is_valid_for_the_host(new_gateway, tmp_path):
    trusted, other = Authority(tmp_path, "trusted"), Authority(tmp_path, "other")
    gateway = new_gateway(environment={"SSL_CERT_FILE": str(trusted.certificate)}).start()
    cases = [
        (trusted.issue(), None),
        (trusted.issue("elsewhere", "DNS:elsewhere.test"), "mismatch"),
        (other.issue(), "issuer"),
    ]
    for files, cause in cases:
        with Receiver(tls=files) as receiver:
            for host in ("127.0.0.1", "localhost"):
                row = callback_of(gateway, gateway.upload(ONE, callback_url=receiver.url(host=host)))
                assert cause in row["last_error"] and not receiver.posts if cause else row["status"] == "DELIVERED"


def test_authorities_come_from_a_directory_as_well_as_a_file(new_gateway, tmp_path):
    in_file, in_directory = Authority(tmp_path, "in-file"), Authority(tmp_path, "in-directory")
    (directory := tmp_path / "authorities").mkdir()
    (directory / "authority.pem").write_bytes(in_directory.certificate.read_bytes())
    run("openssl", "rehash", directory)
    gateway = new_gateway(environment={"SSL_CERT_FILE": str(in_file.certificate), "SSL_CERT_DIR": str(directory)})
    gateway.start()
    for authority in (in_file, in_directory):
        with Receiver(tls=authority.issue()) as receiver:
            assert callback_of(gateway, gateway.upload(ONE, callback_url=receiver.url()))["status"] == "DELIVERED"


def test_url_secret_and_headers_move_as_one_bundle(new_gateway, receiver):
    defaults = {
        "CALLBACK_URL": receiver.url("/default"),
        "CALLBACK_SECRET": SECRET,
        "CALLBACK_HEADERS": '{"X-Default": "1"}',
    }
    gateway = new_gateway(environment={"FLYQUERY_DEFAULT_" + name: value for name, value in defaults.items()}).start()
    agent = gateway.new_token("ingest")
    in_headers = {"X-Flyquery-Callback-Url": receiver.url("/headers"), "X-Flyquery-Callback-Secret": "another secret"}
    uploads = [{"token": agent}, {"callback_url": receiver.url("/own")}, {"headers": in_headers}]
    for count, options in enumerate([*uploads, {"headers": in_headers, "callback_url": receiver.url("/form")}], 1):
        gateway.upload(ONE, **options)
        receiver.wait(count)
    seen = [(post.path, "X-Flyquery-Signature" in post.headers, "X-Default" in post.headers) for post in receiver.posts]
    assert seen == [
        ("/default", True, True),
        ("/own", False, False),
        ("/headers", True, False),
        ("/form", False, False),
    ]
    named_by_agent = gateway.upload(ONE, token=agent, callback_url=receiver.url("/default"), expect=422)
    assert "callback_allow" in named_by_agent["detail"]
    gateway.restart(callback_allow="127.0.0.0/8").upload(ONE, token=agent, callback_url=receiver.url())
    receiver.wait(5)


@pytest.mark.parametrize(
    "headers",
    [
        {"content-TYPE": "x"},
        {"Webhook-Id": "x"},
        {"Host": "x"},
        {"Content-Length": "1"},
        {"X": "a\r\nb"},
        {"X Y": "a"},
        {"X": 1},
    ],
    ids=str,
)
def test_reserved_or_broken_headers_are_refused_on_every_route(gateway, receiver, headers):
    callback = {"callback": {"url": receiver.url(), "headers": headers}}
    gateway.job_end(gateway.upload(ONE))
    gateway.upload(ONE, expect=422, callback_url=receiver.url(), callback_headers=json.dumps(headers))
    gateway.post("ingest-jobs", {"dataset_id": "plans", "job_kind": "REPARSE", **callback}, expect=422)
    gateway.post("dead-letters:replay", {"filter": {}, **callback}, expect=422)
    assert gateway.get("ingest-jobs")["total"] == 1


def test_a_stalled_host_with_a_url_for_each_job_delays_no_other(new_gateway, receiver):
    gateway = new_gateway(callback_request_timeout_s=120, callback_poll_interval_s=3600).start()
    gateway.job_end(gateway.upload(ONE))
    request = {"dataset_id": "plans", "job_kind": "DESCRIBE_PASS"}
    with socket.create_server(("127.0.0.1", 0), backlog=1000) as silent:
        for number in range(520):
            url = f"http://127.0.0.1:{silent.getsockname()[1]}/{number}"
            gateway.post("ingest-jobs", {**request, "callback": {"url": url}}, expect=201)
        gateway.post("ingest-jobs", {**request, "callback": {"url": receiver.url()}}, expect=201)
        receiver.wait()


def test_secrets_that_overlap_or_spell_their_own_replacement_are_hidden_once(gateway, receiver):
    values = ["abcd", "abcd/efgh", *["[hid", "den]"] * 40]
    headers = json.dumps({f"X-{number}": value for number, value in enumerate(values)})
    job = gateway.upload(ONE, callback_url=receiver.url("/echo"), callback_headers=headers)
    (attempt,) = attempts_of(gateway, callback_of(gateway, job))
    assert all(f"X-{number}: [hidden]\n" in attempt["reply"].replace("\r", "") for number in range(len(values)))


def test_an_empty_filter_value_redelivers_nothing(gateway):
    gateway.post("callbacks:redeliver", {"filter": {"job_id": "", "status": "DELIVERED"}}, expect=422)


def test_retry_after_lengthens_the_wait_up_to_the_longest_of_the_schedule(new_gateway, either_store, receiver):
    gateway = new_gateway(callback_backoff_s="0,0.1,6", callback_poll_interval_s=0.3, **either_store).start()
    for seconds in (4, 86400):
        gateway.upload([envelope()], callback_url=receiver.url(f"/busy/{seconds}"))
    posts = receiver.wait(4)
    for path, wait in [("/busy/4", 4), ("/busy/86400", 6)]:
        first, second = [post.time for post in posts if post.path == path][:2]
        assert second - first > wait - 0.1
