"""Floods of dead letters, and queries over them, on both stores."""

import statistics
import time

from bench.console_rows import console, report_stall
from bench.report import row
from bench.rig import fill, forebay, mock_cluster, plans, scratch, spoiled, timed
from support.common import BINARY, peak_memory_mib, run, wait_for
from support.envelopes import hash_of
from support.postgres import Postgres


def slowest(gateway, queries):
    """Of the queries' medians, in ms, with its name."""

    def median_ms(path):
        return statistics.median(timed(lambda: gateway.get(path)) for _ in range(3)) * 1000

    return max(
        (median_ms(path), path.split("?")[-1].split("=")[0] if "groups" not in path else path.split("=")[-1])
        for path in queries
    )


def report_queries(report, label, gateway):
    first = ["state=open", "reason=unknown_plan_version", f"query_hash={hash_of(plans()[0])}"]
    others = ["plan_version=xv2", "source=operator", "source=none", "detail=none", "since=2020-01-01T00:00:00Z"]
    groups = [f"dead-letters/groups?by={by}" for by in ("reason", "detail", "query_hash", "plan_version", "source")]
    for work, queries, goal in [
        ("first page by state, reason or fingerprint", [f"dead-letters?{query}" for query in first], 200),
        ("other filters", [f"dead-letters?{query}" for query in others], 2000),
        ("groups", groups, 2000),
    ]:
        took, which = slowest(gateway, queries)
        report.figure(f"{label}: {work}", took, "ms", goal, f"slowest: `{which}`")


def flood(report, store, **settings):
    bad = [spoiled(plan) for plan in plans()]
    with scratch() as directory, mock_cluster() as kafka:
        with forebay(directory, kafka, dlq_max_bytes=20 << 30, **settings) as gateway:
            stored, valid = 0, 200_000 / fill(gateway, plans(), 200_000)
            gateway.drained()
            for count in (1000 * report.scaled(100), 1000 * report.scaled(1000)):
                label, began = f"{count:,} dead letters, {store}", time.monotonic()
                acknowledged = (count - stored) / fill(gateway, bad, count - stored)
                wait_for(lambda: gateway.status()["dead_letters"]["to_store"] == 0, timeout=1200, interval=0.1)
                tabled, stored = (count - stored) / (time.monotonic() - began), count
                report.ratio(f"{label}: acknowledged", [acknowledged], "valid", [valid], 0.5)
                report.ratio(f"{label}: into the table", [tabled], "valid", [valid], 0.2)
                report_queries(report, label, gateway.drained(600))
                report.figure(f"{label}: peak memory", peak_memory_mib(gateway.process.pid), "MiB", 128)
            with console(gateway, 10, "busy") as probe:
                report_stall(report, label, probe)


@row
def letters_sqlite(report):
    """100,000 and a million dead letters in SQLite"""
    flood(report, "SQLite")


@row
def letters_postgres(report):
    """the same in PostgreSQL"""
    with scratch() as directory, Postgres() as postgres:
        run(BINARY, "key", "create", directory / "key")
        flood(report, "PostgreSQL", database_url=postgres.new_database(), key_file=directory / "key")
