"""Records over HTTP, beside other gateways and beside our own plain rate."""

import contextlib
import functools
import re
import socket

from bench.console_rows import console
from bench.report import rates, row
from bench.rig import BATCHES, HAS_FLUENT_BIT, ON_ALL_CORES, SINGLES
from bench.rig import fluent_bit, forebay, plans, python_gateway, scratch, spoiled, throughput
from support.certificates import Authority
from support.envelopes import envelope, envelopes, fingerprint
from support.receiver import Receiver


def runner(start, load, **options):
    return functools.partial(throughput, start, load, **options)


def beside_peers(report, work, load, goal, with_python=False):
    peers = {"Fluent Bit": fluent_bit} if HAS_FLUENT_BIT else {}
    if with_python:
        peers["Python"] = python_gateway
    results = report.in_turns(ours=runner(forebay, load), **{name: runner(peer, load) for name, peer in peers.items()})
    for name in peers:
        report.ratio(work, rates(results["ours"]), name, rates(results[name]), goal if name == "Fluent Bit" else None)
    if not peers:
        report.figure(work, results["ours"][0].rate, "/s", beside="fluent-bit is not on PATH")
    return results


@row
def headline(report):
    """1 and 100 records a request, beside Fluent Bit and Python"""
    for work, load, goal in [("1 record a request", SINGLES(), 3), ("100 records a request", BATCHES(), 5)]:
        results = beside_peers(report, work, load, goal, with_python=True)
        ours = results.pop("ours")
        for what, field, unit, goal in [("peak memory", "memory_mib", "MiB", 96), ("p99 reply", "p99_ms", "ms", None)]:
            worst = {name: max(getattr(each, field) for each in runs) for name, runs in {"": ours, **results}.items()}
            mine = worst.pop("")
            beside = ", ".join(f"{name}: {value:,.0f} {unit}" for name, value in worst.items())
            report.figure(f"{work}, {what}", mine, unit, goal, beside)


@row
def shapes(report):
    """small and large records, compression and TLS, beside Fluent Bit"""
    tiny = envelopes(3000, plan={"Plan": {"Node Type": "Seq Scan", "Total Cost": 35.5}})
    nodes = b",".join(plans()[:1500])
    huge = [
        envelope(n, plan={"Plans": "@"}).replace(
            b'"@"', b"[" + nodes[: nodes.rfind(b',{"query_hash', 0, 4_000_000)] + b"]"
        )
        for n in range(4)
    ]
    with scratch() as directory:
        authority = Authority(directory)
        for work, load in {
            "Records of 200 bytes, 100 a request": BATCHES(records=tiny),
            "Records of 4 MB": SINGLES(records=huge, connections=4),
            "gzip bodies, 100 a request": BATCHES(pack="gzip"),
            "zstd bodies, 100 a request": BATCHES(pack="zstd"),
            "TLS, 1 record a request": SINGLES(tls=(authority.certificate, *authority.issue())),
        }.items():
            load.seconds = 3
            beside_peers(report, work, load, 1)


@contextlib.contextmanager
def idle_connections(gateway):
    with contextlib.ExitStack() as connections:
        for _ in range(5000):
            connections.enter_context(socket.create_connection(("127.0.0.1", gateway.port)))
        yield


def beside_plain(report, plain, variants):
    results = report.in_turns(plain=plain, **variants)
    for work in variants:
        report.ratio(work, rates(results[work]), "plain", rates(results["plain"]), 0.8)


@row
def conditions(report):
    """what a gateway meets in production, beside its plain rate"""
    singles, batches = functools.partial(SINGLES, seconds=3), functools.partial(BATCHES, seconds=3)
    one_hash = [re.sub(rb'(?<="query_hash":")\w+', fingerprint(0).encode(), plan, count=1) for plan in plans()]
    tenth_bad = [plan if n % 10 else spoiled(plan) for n, plan in enumerate(plans())]
    with Receiver() as collector:
        tracing = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url("")}
        variants = {
            "5,000 idle connections": runner(forebay, singles(), beside=idle_connections),
            "One fingerprint only": runner(forebay, singles(records=one_hash)),
            "10% rejects": runner(forebay, singles(records=tenth_bad)),
            "Idempotency-Key on each request": runner(forebay, singles(keyed=True)),
            "Tracing on": runner(forebay, singles(), environment=tracing),
            "A console attached": runner(forebay, singles(), beside=lambda gateway: console(gateway, 60, "idle")),
        }
        beside_plain(report, runner(forebay, singles()), variants)
    variants = {
        "Embedded broker, 100 a request": runner(forebay, batches(), embedded=True),
        "All cores, shared with the load, 100 a request": runner(forebay, batches(), prefix=ON_ALL_CORES),
    }
    beside_plain(report, runner(forebay, batches()), variants)
