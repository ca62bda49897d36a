"""Paired runs, and the table that they fill."""

import statistics

ROWS = {}


def row(function):
    """Registers a group of rows under its function's name."""
    ROWS[function.__name__.replace("_", "-")] = function
    return function


class Report:
    def __init__(self, rounds, scale):
        self.rounds, self.scale = rounds, scale
        print("| Work | Measured | Beside | Ratio | Goal | Met |\n|---|---|---|---|---|---|", flush=True)

    def scaled(self, size):
        return max(1, int(size * self.scale))

    def in_turns(self, **runs):
        """Each round runs each once, so that a slow spell of the machine hits both sides of a ratio."""
        rounds = [{name: run() for name, run in runs.items()} for _ in range(self.rounds)]
        return {name: [results[name] for results in rounds] for name in runs}

    def ratio(self, work, ours, name, theirs, least=None, unit="/s"):
        ratio = statistics.median(a / b for a, b in zip(ours, theirs))
        figures = [shown(statistics.median(side), unit) for side in (ours, theirs)]
        goal = (f"≥ {least}", ratio >= least) if least else ("", None)
        self._print(work, figures[0], f"{name}: {figures[1]}", f"{ratio:.2f}", *goal)

    def figure(self, work, value, unit, under=None, beside=""):
        goal = (f"< {shown(under, unit)}", value < under) if under else ("", None)
        self._print(work, shown(value, unit), beside, "", *goal)

    def _print(self, *cells):
        print("| " + " | ".join([*cells[:-1], {True: "yes", False: "**no**", None: ""}[cells[-1]]]) + " |", flush=True)


def shown(value, unit):
    number = f"{value:,.0f}" if value >= 20 else f"{value:.2g}" if value < 1 else f"{value:.1f}"
    return number + ("" if unit[0] in "/%" else " ") + unit


def rates(results):
    return [result.rate for result in results]
