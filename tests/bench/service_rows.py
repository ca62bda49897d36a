"""Latency, outages, and the cost of starting and idling."""

import os
import random
import statistics
import time
from datetime import datetime
from pathlib import Path

from bench.report import rates, row
from bench.rig import BATCHES, HAS_FLUENT_BIT, SINGLES, fill, fluent_bit, forebay, mock_cluster, p99, paced, plans
from bench.rig import delivered_by, scratch, settled_count, throughput, timed, wrk
from support.agents import Agent
from support.common import cpu_seconds, peak_memory_mib, wait_for
from support.envelopes import envelope, ndjson
from support.gateway import TOPIC
from support.kafka import Kafka
from support.receiver import Receiver


def bare_syncs(directory):
    """The times in ms of appending a record to a file and syncing it."""
    with open(directory / "bare", "wb", buffering=0) as file:
        return [1000 * timed(lambda: (file.write(plan), os.fdatasync(file.fileno()))) for plan in plans()[:3000]]


@row
def latency(report):
    """replies beside a bare sync, and flushes to real Kafka"""
    rate = throughput(fluent_bit, SINGLES(seconds=3)).rate / 2 if HAS_FLUENT_BIT else 5000
    with scratch() as directory, mock_cluster() as kafka, forebay(directory, kafka) as gateway:
        os.sync()
        runs = report.in_turns(bare=lambda: p99(bare_syncs(directory)), ours=lambda: p99(paced(gateway, rate, 3)))
    bare, ours = statistics.median(runs["bare"]), statistics.median(runs["ours"])
    report.figure(f"p99 reply at {rate:,.0f} requests a second", ours, "ms", 3 * bare + 1, f"bare sync: {bare:.2f} ms")

    rate = throughput(forebay, BATCHES(seconds=3)).rate / 2
    with scratch() as directory, Kafka(directory / "kafka", java_options=[]) as kafka:
        with forebay(directory, kafka) as gateway:
            paced(gateway, rate / 4, 5, batch=100)  # lets the broker's JVM warm up
            before = gateway.drained().metrics()
            paced(gateway, rate, 10, batch=100, connections=16)
            after = gateway.drained().metrics()
    names = ['ingest_flush_duration_seconds_bucket{le="0.15"}', "ingest_flush_duration_seconds_count"]
    quick, flushes = (after[name] - before[name] for name in names)
    report.figure(f"Flushes to real Kafka over 150 ms, at {rate:,.0f}/s", 100 * (1 - quick / flushes), "%", 1)


def intake_without_broker():
    with scratch() as directory, mock_cluster() as kafka, forebay(directory, kafka) as gateway:
        kafka.set_up(False)
        figures = wrk(directory, gateway, BATCHES(seconds=3))
        return (figures["requests"] - figures["refused"]) * 100 / figures["seconds"]


def backlog(report, count, batched):
    with scratch() as directory, mock_cluster() as kafka, forebay(directory, kafka, breaker_healthy_s=1) as gateway:
        kafka.set_up(False)
        fill(gateway, plans(), count)
        gateway.kill()
        os.sync()
        kafka.set_up(True)
        began = time.monotonic()
        gateway.start()
        wait_for(lambda: gateway.request("GET", "/readyz").status == 200, interval=0.002)
        report.figure(f"Backlog of {count:,}: restart to ready", (time.monotonic() - began) * 1000, "ms", 2000)
        live = 0
        while kafka.count(TOPIC) < count:
            live += gateway.send(plans()[:50])["accepted"]
            time.sleep(0.05)
        delivered, reached = settled_count(lambda: kafka.count(TOPIC), count + live)
        report.ratio(
            f"Backlog of {count:,}: drain beside live traffic",
            [delivered / (reached - began)],
            "batched",
            [batched],
            0.8,
        )
        report.figure(f"Backlog of {count:,}: peak memory", peak_memory_mib(gateway.process.pid), "MiB", 128)


@row
def outage(report):
    """intake with the broker away, and backlogs of two sizes"""
    runs = report.in_turns(away=intake_without_broker, plain=lambda: throughput(forebay, BATCHES(seconds=3)))
    report.ratio("Intake with the broker away", runs["away"], "batched", rates(runs["plain"]), 0.8)
    for thousands in (100, 1000):
        backlog(report, 1000 * report.scaled(thousands), statistics.median(rates(runs["plain"])))


@row
def resuming(report):
    """delivery after a crash, on real Kafka"""
    with scratch() as directory, Kafka(directory / "kafka", java_options=[]) as kafka:
        with forebay(directory / "a", kafka) as gateway, forebay(directory / "b", kafka) as other:
            for count in (0, 1000 * report.scaled(1000)):
                with Agent(gateway, gateway.token, lambda: ndjson(random.sample(plans(), 20)), 0.005):
                    wait_for(lambda: delivered_by(gateway) > 5000)
                    gateway.kill()
                    if count:
                        fill(other, plans(), count)
                        other.drained(300)
                    began = time.monotonic()
                    gateway.start()
                    wait_for(lambda: all(each["delivered_total"] for each in gateway.status()["partitions"]))
                    wait_for(lambda: gateway.status()["spool"]["oldest_age_s"] < 0.5)
                    label = f"Crash, and {count:,} records of others: start to caught up"
                    report.figure(label, (time.monotonic() - began) * 1000, "ms", 3000)
                gateway.drained().restart()


def callback_delay_ms(gateway, receiver):
    count = len(receiver.posts)
    job = gateway.upload([envelope()], callback_url=receiver.url())
    post = receiver.wait(count + 1)[-1]
    return (post.time - datetime.fromisoformat(gateway.job_end(job)["finished_at"]).timestamp()) * 1000


@row
def small_things(report):
    """starting, idling, a command, a callback"""
    with scratch() as directory, mock_cluster() as kafka, forebay(directory, kafka) as gateway, Receiver() as receiver:
        starts = [timed(gateway.crash) for _ in range(9)]
        report.figure("Start to ready", statistics.median(starts) * 1000, "ms", 200)
        time.sleep(2)
        before = cpu_seconds(gateway.process.pid)
        time.sleep(8)
        report.figure("Idle server, of a core", (cpu_seconds(gateway.process.pid) - before) / 8 * 100, "%", 0.5)
        pages = int(Path(f"/proc/{gateway.process.pid}/statm").read_text().split()[1])
        report.figure("Idle server, resident", pages * os.sysconf("SC_PAGESIZE") / 2**20, "MiB", 40)
        commands = [timed(lambda: gateway.command("status")) for _ in range(9)]
        report.figure("`forebay status`", statistics.median(commands) * 1000, "ms", 50)
        delays = [callback_delay_ms(gateway, receiver) for _ in range(9)]
        report.figure("A job's end to its callback, slowest of 9", max(delays), "ms", 50)
