"""Whatever one source does, another is served."""

import contextlib
import os
import socket
import threading
import time

import pytest

from support.agents import Agent
from support.common import SANITIZED, free_port, peak_memory_mib, wait_for
from support.envelopes import envelope, envelopes, ndjson
from support.gateway import form

MIB = 1 << 20
BAD_LINES = b"x\n" * 100_000


class Tenants:
    def __init__(self, gateway):
        self.gateway = gateway
        self.greedy, self.other = (
            gateway.new_token("ingest", name=name, tenant_id=name) for name in ("greedy", "other")
        )

    def other_is_served(self, body=envelope(), status=202, requests=100):
        statuses = [self.gateway.request("POST", "plans", body, token=self.other).status for _ in range(requests)]
        assert statuses == [status] * requests
        assert self.gateway.job_end(self.gateway.upload(envelopes(10), token=self.other))["status"] == "SUCCEEDED"
        assert SANITIZED or peak_memory_mib(self.gateway.process.pid) < 400

    def begin(self, path, length, start, headers=""):
        connection = socket.socket()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", self.gateway.port))
        head = f"POST /api/v1/{path} HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer {self.greedy}\r\n{headers}"
        with contextlib.suppress(OSError):  # it may be refused midway
            connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + start)
        return connection

    def fill_dead_letters(self):
        body = ndjson([envelope(n, {"noise": os.urandom(5000).hex()}, plan_version="v9") for n in range(5)])
        for batch in (body, b"x"):
            wait_for(lambda: self.gateway.request("POST", "plans", batch, token=self.greedy).status == 503, interval=0)
        self.gateway.drained()


@contextlib.contextmanager
def trickling(connections):
    def run():
        while not ends.wait(0.5):
            for connection in connections:
                with contextlib.suppress(OSError):
                    connection.send(b" " * 600)

    ends, thread = threading.Event(), threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        ends.set(), thread.join()
        for connection in connections:
            connection.close()


@pytest.fixture
def tenants(gateway):
    return Tenants(gateway)


@pytest.mark.parametrize("body, connections", [(BAD_LINES, 2), (ndjson(envelopes(10_000)), 4)], ids=["bad", "valid"])
def test_a_flood_is_refused_first(tenants, body, connections):
    with Agent(tenants.gateway, tenants.greedy, lambda: body, connections=connections) as flood:
        wait_for(lambda: flood.statuses[429], "the flood to be refused")
        tenants.other_is_served(requests=50)
    sources = {each["name"]: each for each in tenants.gateway.get("sources")["items"]}
    assert (sources["greedy"]["refused"], sources["other"]["refused"]) == (flood.statuses[429] + flood.statuses[503], 0)


def test_bodies_that_trickle_leave_room_and_give_way(tenants):
    def padded(size):
        return envelope() + b" " * size

    with trickling([tenants.begin("plans", 60 * MIB, b" " * (43 * MIB)) for _ in range(3)]):
        tenants.other_is_served(padded(5_000_000), requests=20)
        largest = padded(60 * MIB)
        assert tenants.gateway.request("POST", "plans", largest, token=tenants.other, fresh=True).status == 429
        send = lambda: tenants.gateway.request("POST", "plans", largest, token=tenants.other, fresh=True)  # noqa: E731
        wait_for(lambda: send().status == 202, "the trickles to be ended", interval=1)


def test_uploads_that_trickle_leave_a_slot(tenants):
    body, headers = form(("file", ndjson(envelopes(1))))
    type_header = f"Content-Type: {headers['Content-Type']}\r\n"
    with trickling([tenants.begin("datasets/d/files:async", MIB, body[:-14], type_header) for _ in range(16)]):
        wait_for(
            lambda: tenants.gateway.request(
                "POST", "datasets/d/files:async", body, headers, tenants.greedy, True
            ).status
            == 429
        )
        tenants.other_is_served()


def test_replies_that_nobody_reads_are_bounded(tenants):
    connections = [tenants.begin("plans:validate", len(BAD_LINES), BAD_LINES) for _ in range(120)]
    tenants.other_is_served(ndjson(envelopes(10_000)), requests=5)
    assert connections[-1].recv(12) == b"HTTP/1.1 429"
    tenants.other_is_served()
    for connection in connections:
        connection.close()


def test_dead_letters_keep_room_for_others_also_after_a_restart(new_gateway, either_store):
    tenants = Tenants(gateway := new_gateway(dlq_max_bytes=2 * MIB, **either_store).start())
    tenants.fill_dead_letters()
    for _ in range(2):
        tenants.other_is_served(ndjson([envelope(), b"bad"]), 207)
        assert gateway.send(b"x", expect=503, token=tenants.greedy)["code"] == "dead_letters_full"
        gateway.restart()
    status = gateway.status()
    assert [each["source"] for each in status["breaches"] if each["name"] == "StoreNearlyFull"] == ["greedy"]
    assert next(each for each in status["stores"] if each["name"] == "dead_letters")["bytes"] <= 2 * MIB


def test_jobs_that_wait_say_why_and_hold_up_no_other(new_gateway, either_store):
    def progress_of(job):
        return gateway.get("ingest-jobs/" + job["job_id"])["progress"]

    tenants = Tenants(gateway := new_gateway(dlq_max_bytes=2 * MIB, **either_store).start())
    tenants.fill_dead_letters()
    first, second, *_ = [gateway.upload([envelope(), b"bad"], token=tenants.greedy) for _ in range(110)]
    tenants.other_is_served()
    assert "dlq_max_bytes" in wait_for(lambda: progress_of(first).get("waiting_for"))
    assert first["job_id"] in wait_for(lambda: progress_of(second).get("waiting_for"))
    assert "reads its file first" in gateway.command("jobs", "show", second["job_id"]).out
    assert gateway.replay(set={"plan_version": "v1"}, rate=100_000)["result_json"]["replayed"] > 100
    wait_for(lambda: gateway.status()["jobs"] == {"pending": 0, "running": 0})
    assert "waiting_for" not in progress_of(first)


def test_in_an_outage_a_flood_does_not_fill_the_spool_for_others(new_gateway):
    tenants = Tenants(gateway := new_gateway(spool_max_bytes=4 * MIB, kafka_brokers=f"127.0.0.1:{free_port()}").start())
    gateway.send([envelope()], token=tenants.other)
    for size in (20_000, 100):
        batch = lambda: envelope(0, {"noise": os.urandom(size).hex()})  # noqa: E731
        wait_for(lambda: gateway.request("POST", "plans", batch(), token=tenants.greedy).status == 503, interval=0)
    time.sleep(1.2)
    for number in range(200):
        gateway.send([envelope(number)], token=tenants.other)
    assert gateway.request("GET", "/readyz").status == 200 and gateway.status()["spool"]["bytes"] <= 4 * MIB


def test_stored_uploads_keep_room_for_others(new_gateway):
    tenants = Tenants(gateway := new_gateway(uploads_max_bytes=MIB, kafka_brokers=f"127.0.0.1:{free_port()}").start())
    body, headers = form(("file", envelope(0, {"noise": os.urandom(10_000).hex()})))
    wait_for(
        lambda: gateway.request("POST", "datasets/d/files:async", body, headers, tenants.greedy, True).status == 503,
        interval=0,
    )
    gateway.post("datasets/d/files:async", body, headers=headers, token=tenants.other, fresh=True, expect=202)
