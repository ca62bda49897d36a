"""The repair of a damaged spool."""

import os
import shutil

from bench.report import row
from bench.rig import fill, forebay, mock_cluster, plans, scratch, timed
from support.common import peak_memory_mib
from support.damage import PAGE


def repair_of(report, count):
    with scratch() as directory, mock_cluster() as kafka, forebay(directory, kafka) as gateway:
        kafka.set_up(False)
        fill(gateway, plans(), count)
        gateway.stop()
        spool = gateway.data_dir / "spool.db"
        # The first page leads to all others, so that this is the worst case.
        with open(spool, "r+b") as file:
            file.write(bytes(PAGE))
        os.sync()
        copy = timed(lambda: (shutil.copy(spool, directory / "copy"), os.sync()))
        repair = timed(gateway.start)
        assert gateway.metrics()['pipeline_records_lost_total{store="spool"}'] == 0
        work = f"Damaged spool of {count:,}"
        report.ratio(work + ": repair", [repair * 1000], "a synced copy", [copy * 1000], unit="ms")
        report.figure(work + ": peak memory", peak_memory_mib(gateway.process.pid), "MiB", 128)


@row
def repair(report):
    """damaged spools of two sizes, beside a copy of the file"""
    for thousands in (100, 1000):
        repair_of(report, 1000 * report.scaled(thousands))
