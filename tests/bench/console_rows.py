"""The real window under Xvfb."""

import contextlib
import json
import os
import subprocess
import time

from bench.rig import forebay, mock_cluster, paced, scratch
from bench.report import row
from support.common import BINARY, end
from support.envelopes import envelope


@contextlib.contextmanager
def console(gateway, seconds, mode):
    """Gives the probe, which prints its figures after `seconds`."""
    display = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    variables = {**os.environ, "DISPLAY": f":{int(display.stdout.readline())}", "FOREBAY_TOKEN": gateway.token}
    command = [BINARY.with_name("console-probe"), "watch", gateway.url, str(seconds), mode]
    probe = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        time.sleep(1)
        yield probe
    finally:
        end(probe)
        display.terminate()
        display.wait()


def report_stall(report, work, probe):
    figures = json.load(probe.stdout)
    beside = f"of it on a core: {figures['work_ms']:.0f} ms"
    report.figure(f"Console's longest stall, {work}", figures["stall_ms"], "ms", 50, beside)


@row
def window(report):
    """the console's stalls, and its idle cost"""
    with scratch() as directory, mock_cluster() as kafka, forebay(directory, kafka) as gateway:
        with console(gateway, 8, "idle") as probe:
            report.figure("Idle console, of a core", json.load(probe.stdout)["cpu_share"] * 100, "%", 2)
        with console(gateway, 10, "busy") as probe:
            paced(gateway, 20_000, 12, batch=100)
            report_stall(report, "20,000 records a second", probe)
        gateway.send([envelope(plan=["x" * 100] * 160_000)], expect=422)
        with console(gateway, 10, "busy") as probe:
            report_stall(report, "a 16 MiB line open", probe)
