"""Measures speed and memory, and prints a Markdown table."""

import argparse
import os
import resource

from bench import console_rows, file_rows, intake_rows, letter_rows  # noqa: F401
from bench import repair_rows, service_rows, source_rows  # noqa: F401
from bench.report import ROWS, Report
from bench.rig import CORES


def main():
    groups = "\n".join(f"  {name:14} {function.__doc__}" for name, function in ROWS.items())
    parser = argparse.ArgumentParser(
        "./dev bench",
        description=__doc__,
        epilog="groups:\n" + groups,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("groups", nargs="*", help="all, unless some are named")
    parser.add_argument("--rounds", type=int, default=3, help="paired runs for each median: 3")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the large files, backlogs and tables: 1")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(ROWS):
        parser.error(f"no such group: {', '.join(unknown)}")

    os.sched_setaffinity(0, CORES[1:] or CORES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    report = Report(options.rounds, options.scale)
    for name in options.groups or ROWS:
        ROWS[name](report)


main()
