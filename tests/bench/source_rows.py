"""A gateway that many sources feed."""

import statistics
from concurrent.futures import ThreadPoolExecutor

from bench.report import row
from bench.rig import forebay, mock_cluster, plans, scratch, timed
from support.common import peak_memory_mib


@row
def sources(report):
    """10,000 sources: memory, the metrics and the list"""
    count = 1000 * report.scaled(10)
    with scratch() as directory, mock_cluster() as kafka, forebay(directory, kafka) as gateway:

        def join(number):
            token = gateway.post("tokens", {"role": "ingest", "name": f"db-{number}"}, expect=201)["token"]
            gateway.send([plans()[number % len(plans())]], token=token)

        with ThreadPoolExecutor(8) as agents:
            seconds = timed(lambda: list(agents.map(join, range(count))))
        label = f"{count:,} sources: "
        report.figure(label + "a new token and its first record", 1000 * seconds / count, "ms", 20)
        assert gateway.get("sources")["total"] >= count
        for name, path in (("first page of the list", "sources"), ("`/metrics`", "/metrics")):
            times = [timed(lambda: gateway.request("GET", path)) for _ in range(9)]
            report.figure(label + name, 1000 * statistics.median(times), "ms", 200)
        report.figure(label + "size of `/metrics`", len(gateway.request("GET", "/metrics").body) / 1024, "KiB", 100)
        report.figure(label + "peak memory", peak_memory_mib(gateway.process.pid), "MiB", 128)
