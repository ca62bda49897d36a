"""Large files: uploads, `forebay send`, and logs."""

import contextlib
import json
import os
import subprocess
import time

from bench.report import row
from bench.rig import BATCHES, forebay, mock_cluster, plans, scratch, settled_count, throughput, timed
from support.common import BINARY, FIXTURES, peak_memory_mib, run
from support.envelopes import ndjson
from support.gateway import TOPIC


def repeated(path, content, size):
    """Returns the number of copies."""
    copies = -(-size // len(content))
    with open(path, "wb") as file:
        file.writelines([content] * copies)
    os.sync()
    return copies


def measured(gateway, *arguments):
    """Runs a command, and returns its peak memory in MiB."""
    process = subprocess.Popen(
        [BINARY, *map(str, arguments)], env=gateway.environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(OSError, IndexError):  # it has just ended
            peak = peak_memory_mib(process.pid)
        time.sleep(0.02)
    assert process.returncode == 0, arguments
    return peak


def through_gateway(path, count, *command):
    """Records a second until the broker has the last, the same for its job alone, and both processes' peak memory."""
    with scratch() as directory, mock_cluster() as kafka, forebay(directory, kafka) as gateway:
        began = time.monotonic()
        memory = measured(gateway, *command, path)
        delivered, reached = settled_count(lambda: kafka.count(TOPIC), count)
        jobs = [count * 1000 / gateway.job_end(job)["elapsed_ms"] for job in gateway.get("ingest-jobs")["items"]]
        return delivered / (reached - began), sum(jobs), memory, peak_memory_mib(gateway.process.pid)


@row
def many_uploads(report):
    """4,000 small uploads, the last thousand beside the first"""
    each = report.scaled(1000)
    with scratch() as directory, mock_cluster() as kafka, forebay(directory, kafka) as gateway:

        def upload():
            for _ in range(each):
                job = gateway.upload(plans()[:1])
            gateway.job_end(job)

        first, _, _, last = [each / timed(upload) for _ in range(4)]
    report.ratio(f"{4 * each:,} uploads of a record, the last quarter", [last], "the first", [first], 0.8)


@row
def files(report):
    """2 GiB of envelopes, uploaded and sent"""
    with scratch() as directory:
        path, size = directory / "plans.ndjson", report.scaled(2048)
        count = len(plans()) * repeated(path, ndjson(plans()), size << 20)
        run("zstd", "-q", path)
        runs = report.in_turns(
            upload=lambda: through_gateway(path, count, "jobs", "submit", "--wait"),
            archive=lambda: through_gateway(f"{path}.zst", count, "jobs", "submit", "--wait"),
            batched=lambda: throughput(forebay, BATCHES()).rate,
            send=lambda: through_gateway(path, count, "send"),
        )
    for name, way in {"upload": "Upload", "archive": "zstd upload", "send": "`forebay send`"}.items():
        work = f"{way} of {size:,} MiB"
        speeds, job_speeds, command, gateway = zip(*runs[name])
        report.ratio(work + ", first byte to last delivery", speeds, "batched", runs["batched"], 0.8)
        if any(job_speeds):
            report.ratio(work + ", its job alone", job_speeds, "batched", runs["batched"], 0.8)
        report.figure(work + ": gateway's peak memory", max(gateway), "MiB", 128, f"command: {max(command):.0f} MiB")


@row
def logs(report):
    """auto_explain logs of two sizes through `forebay send`, beside grep"""
    log = (FIXTURES / "raw" / "auto_explain_pg15_stderr.log").read_bytes()
    for size in (report.scaled(205), report.scaled(2048)):
        with scratch() as directory:
            path = directory / "postgresql.log"
            copies = repeated(path, log, size << 20)
            megabytes, count = copies * len(log) / 1e6, copies * log.count(b" plan:\n")
            grep = megabytes / timed(lambda: run("grep", "-c", " plan:$", path))
            rate, _, memory, _ = through_gateway(path, count, "send")
        speed = rate / count * megabytes
        report.ratio(f"Log of {size:,} MiB to Kafka", [speed], "grep", [grep], unit="MB/s")
        report.figure(f"Log of {size:,} MiB: time for 100 MB", 100_000 / speed, "ms", 1000)
        report.figure(f"Log of {size:,} MiB: command's peak memory", memory, "MiB", 128)


@row
def carriers(report):
    """logs in carriers, and --mask, beside the bare log"""
    log = (FIXTURES / "raw" / "auto_explain_pg15_stderr.log").read_text()
    lines, time = log.splitlines(keepends=True), "2026-03-01T10:00:01.250123456Z"
    docker = [json.dumps({"log": line, "stream": "stderr", "time": time}, separators=(",", ":")) for line in lines]
    forms = {
        "bare": (log, []),
        "with --mask": (log, ["--mask"]),
        "behind a prefix": ("".join(f"db-1  | {line}" for line in lines), []),
        "in CRI": ("".join(f"{time} stderr F {line}" for line in lines), []),
        "in Docker's JSON": ("\n".join(docker) + "\n", []),
    }
    for size in (report.scaled(205), report.scaled(2048)):
        speeds, rates = {}, {}
        for name, (text, options) in forms.items():
            with scratch() as directory:
                path, plans = directory / "postgresql.log", log.count(" plan:\n")
                copies = repeated(path, text.encode(), size << 20)
                rate, _, memory, _ = through_gateway(path, copies * plans, "send", *options)
            speeds[name], rates[name] = rate / plans * len(text) / 1e6, rate
            if name != "bare":
                report.ratio(f"Log of {size:,} MiB {name}", [speeds[name]], "bare", [speeds["bare"]], 0.5, unit="MB/s")
                report.ratio(f"Log of {size:,} MiB {name}, in plans", [rate], "bare", [rates["bare"]])
                report.figure(f"Log of {size:,} MiB {name}: command's peak memory", memory, "MiB", 128)
