"""One measured run: a gateway on one core, and wrk and the mock cluster on another."""

import contextlib
import dataclasses
import functools
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.common import ROOT, corpus, end, free_port, is_listening, peak_memory_mib, run, wait_for
from support.envelopes import SAMPLES, ndjson
from support.gateway import DLQ_TOPIC, TOPIC, Gateway
from support.mock_kafka import MockKafka

CORES = sorted(os.sched_getaffinity(0))
ON_GATEWAY_CORE = ["taskset", "-c", str(CORES[0])]
ON_ALL_CORES = ["taskset", "-c", ",".join(map(str, CORES))]
HAS_FLUENT_BIT = shutil.which("fluent-bit") is not None
HERE = Path(__file__).parent


@functools.cache
def plans():
    return corpus("plans") or SAMPLES * 50


def spoiled(plan):
    """Under a version that has no schema."""
    return plan.replace(b'"plan_version":"', b'"plan_version":"x', 1)


@dataclasses.dataclass
class Load:
    batch: int = 1
    connections: int = 64
    records: list = dataclasses.field(default_factory=plans)
    pack: str = ""
    keyed: bool = False
    tls: tuple = None
    seconds: int = 5


SINGLES = Load
BATCHES = functools.partial(Load, batch=100, connections=16)


@dataclasses.dataclass
class Result:
    rate: float
    p99_ms: float
    memory_mib: float


@contextlib.contextmanager
def scratch():
    """On the disk of the checkout: /tmp may be in memory, where a sync costs nothing."""
    with tempfile.TemporaryDirectory(dir=ROOT / "build", prefix="bench-") as directory:
        yield Path(directory)


def mock_cluster():
    return MockKafka({TOPIC: 12, DLQ_TOPIC: 1})


@contextlib.contextmanager
def forebay(directory, kafka=None, tls=None, prefix=ON_GATEWAY_CORE, **settings):
    if tls:
        settings.update(tls_cert=tls[1], tls_key=tls[2])
    gateway = Gateway(directory, prefix=prefix, **{"kafka_brokers": kafka and kafka.brokers, **settings})
    gateway.ca_file = tls and tls[0]
    gateway.start()
    try:
        yield gateway
    finally:
        gateway.kill()


@dataclasses.dataclass
class Peer:
    process: subprocess.Popen
    url: str
    token: str = "unused"


@contextlib.contextmanager
def peer(directory, command, port, tls=None):
    with open(directory / "peer.log", "wb") as log:
        process = subprocess.Popen([*ON_GATEWAY_CORE, *map(str, command)], stdout=log, stderr=log)
    try:
        wait_for(lambda: is_listening(port), f"{command[0]} to start")
        yield Peer(process, f"{'https' if tls else 'http'}://127.0.0.1:{port}")
    finally:
        end(process)


def fluent_bit(directory, kafka, tls=None):
    """In memory mode, its fastest, with a producer that is as safe as ours."""
    port = free_port()
    listener = {"listen": "127.0.0.1", "port": port, "buffer_max_size": "64M"}
    if tls:
        listener.update({"tls": "on", "tls.verify": "off", "tls.crt_file": tls[1], "tls.key_file": tls[2]})
    producer = {"enable.idempotence": "true", "compression.type": "lz4", "linger.ms": 20, "message.max.bytes": 17 << 20}
    output = {"match": "*", "brokers": kafka.brokers, "topics": TOPIC, "message_key_field": "query_hash"}
    output.update({"queue_full_retries": 0, **{f"rdkafka.{name}": value for name, value in producer.items()}})
    sections = {"SERVICE": {"flush": 0.2, "log_level": "warn"}, "INPUT": {"name": "http", **listener}}
    sections["OUTPUT"] = {"name": "kafka", **output}
    config = directory / "peer.conf"
    config.write_text(
        "".join(
            f"[{name}]\n" + "".join(f"    {k} {v}\n" for k, v in fields.items()) for name, fields in sections.items()
        )
    )
    return peer(directory, ["fluent-bit", "-c", config], port, tls)


def python_gateway(directory, kafka, tls=None):
    port = free_port()
    return peer(directory, [sys.executable, HERE / "python_gateway.py", port, kafka.brokers, TOPIC], port)


def wrk(directory, server, load):
    """Returns wrk's figures, with the time at which its load began."""
    records = directory / "records.ndjson"
    records.write_bytes(ndjson(load.records))
    os.sync()
    variables = {
        "RECORDS": records,
        "BATCH": load.batch,
        "PACK": load.pack,
        "KEYED": int(load.keyed),
        "TOKEN": server.token,
    }
    options = ["-t1", f"-c{load.connections}", f"-d{load.seconds}s", "--timeout", "30s", "-s", HERE / "load.lua"]
    output = run(
        "wrk", *options, server.url + "/api/v1/plans", env={**os.environ, **{k: str(v) for k, v in variables.items()}}
    )
    figures = json.loads(output.splitlines()[-1])
    return {**figures, "began": time.monotonic() - figures["seconds"]}


def settled_count(count, at_least):
    """The final count, and when it was reached."""
    last, reached = count(), time.monotonic()
    while time.monotonic() - reached < (0.7 if last >= at_least else 10):
        time.sleep(0.02)
        if (now := count()) != last:
            last, reached = now, time.monotonic()
    assert last >= at_least, f"only {last} of {at_least} acknowledged records arrived"
    return last, reached


def delivered_by(gateway):
    return sum(partition["delivered_total"] for partition in gateway.status()["partitions"])


def throughput(start, load, beside=None, embedded=False, **settings):
    """Records a second, timed until the broker has the last. `beside` gives a context that lasts for the load."""
    with scratch() as directory, mock_cluster() as kafka:
        with start(directory, None if embedded else kafka, tls=load.tls, **settings) as server:
            with beside(server) if beside else contextlib.nullcontext():
                figures = wrk(directory, server, load)
                count = (
                    (lambda: delivered_by(server)) if embedded else lambda: kafka.count(TOPIC) + kafka.count(DLQ_TOPIC)
                )
                delivered, reached = settled_count(count, (figures["requests"] - figures["refused"]) * load.batch)
            return Result(
                delivered / (reached - figures["began"]), figures["p99_ms"], peak_memory_mib(server.process.pid)
            )


def paced(gateway, rate, seconds, batch=1, connections=64):
    """Posts on a fixed schedule, and returns the sorted reply times in ms, each from when its request was due."""
    head = f"POST /api/v1/plans HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {gateway.token}\r\nContent-Length: "
    bodies = [ndjson(plans()[first : first + batch]) for first in range(0, len(plans()) - batch + 1, batch)]
    requests = [f"{head}{len(body)}\r\n\r\n".encode() + body for body in bodies]
    free = [socket.create_connection(("127.0.0.1", gateway.port)) for _ in range(connections)]
    by_number = {connection.fileno(): connection for connection in free}
    due, times, sent, total = {}, [], 0, int(rate * seconds / batch)
    with select.epoll() as poller:
        for connection in free:
            poller.register(connection, select.EPOLLIN)
        began = time.monotonic()
        while len(times) < total:
            if free and sent < total and time.monotonic() >= (at := began + sent * batch / rate):
                connection = free.pop()
                connection.sendall(requests[sent % len(requests)])
                due[connection], sent = at, sent + 1
            for number, _ in poller.poll(0 if batch == 1 else 0.001):
                connection = by_number[number]
                assert connection.recv(65536).startswith(b"HTTP/1.1 202")
                times.append((time.monotonic() - due[connection]) * 1000)
                free.append(connection)
    for connection in free:
        connection.close()
    return sorted(times)


def p99(times):
    return sorted(times)[len(times) * 99 // 100]


def timed(work):
    """In seconds."""
    began = time.monotonic()
    work()
    return time.monotonic() - began


def fill(gateway, records, count):
    """Posts `count` of `records` in turn, in batches, and returns the seconds that it took."""
    body = ndjson(records[:1000])

    def post(_):
        while (status := gateway.request("POST", "plans", body).status) == 429:
            time.sleep(0.01)
        assert status in (202, 422), status

    with ThreadPoolExecutor(3) as senders:
        return timed(lambda: list(senders.map(post, range(count // len(records[:1000])))))
