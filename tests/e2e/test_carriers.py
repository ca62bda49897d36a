"""Logs inside containers' files, syslog and exports, and plans as tools copy them."""

import contextlib
import csv
import io
import json
import random
import socket
import subprocess
import time

import pytest

from support.common import FIXTURES, Unavailable, end, free_port, wait_for
from support.envelopes import envelope
from support.follower import Follower

FORMS = FIXTURES / "forms"
THREE = [f"00000000000000a{number}" for number in (1, 2, 3)]
APP = {"database": "shop", "user": "app"}


def text_entry(number, pid=7):
    return [
        f"2026-03-01 10:00:00.123 UTC [{pid}] app@shop LOG:  duration: 1.5 ms  plan:",
        f"\tQuery Text: select {number}",
        "\tSeq Scan on t  (cost=0.00..1.50 rows=1 width=4)",
        f"\t  Filter: (n = {number})",
    ]


def plan_of(entry):
    return "\n".join(line[1:] for line in entry[1:])


@pytest.mark.parametrize(
    "name, millis, origin",
    [
        ("azure.ndjson", 250, None),
        ("cloudsql.ndjson", 250, APP),
        ("cnpg.ndjson", 250, {"host": "db-1", **APP}),
        ("cri.log", 250, None),
        ("docker-compose.log", 250, {"host": "db-1"}),
        ("docker-json-file.log", 250, None),
        ("rds-cloudwatch-events.json", 0, {"host": "db-1.0", **APP}),
        ("syslog-split.log", 250, {"host": "db1"}),
    ],
)
def test_each_carrier_gives_its_plans_with_their_time_and_origin(wrap, name, millis, origin):
    done = wrap((FORMS / name).read_bytes())
    assert [plan["Plan"]["Relation Name"] for plan in done.plans] == ["ta", "tb", "tc"]
    assert done.hashes == THREE or name == "cnpg.ndjson"
    assert [(each["execution_timestamp"], each["duration_ms"], each.get("origin")) for each in done.envelopes] == [
        (f"2026-03-01T10:00:0{second}.{millis:03}Z", "12.345", origin) for second in (1, 2, 3)
    ]


@pytest.mark.parametrize(
    "name, status, hashes, message",
    [
        ("array-of-3.json", 0, THREE, ""),
        ("broken-string.log", 3, THREE[::2], ":12: This plan has a line break inside a string"),
        ("dbeaver-json.json", 0, THREE[:1], ""),
        ("dbeaver-text.txt", 0, THREE[:1], ""),
        ("mariadb-apostrophe.txt", 1, [], "\\' in a string, as MariaDB"),
        ("powershell-append-to-utf8.txt", 3, THREE[:1], "not UTF-8 text"),
        ("syslog-traditional-notime.log", 0, THREE, "and UTC are assumed"),
        ("zone-GMTp3.log", 1, [], "--log-timezone"),
    ],
)
def test_odd_files_end_alike_in_a_dry_run_and_a_real_one(wrap, gateway, name, status, hashes, message):
    done = wrap((FORMS / name).read_bytes(), expect=status)
    assert done.hashes == hashes and message in done.err
    gateway.command("send", FORMS / name, expect=status)
    assert sorted(json.loads(each)["query_hash"] for each in gateway.values()) == hashes


def test_other_engines_and_fixed_zones(wrap):
    for name in ("mariadb-G-simple.txt", "mariadb-G-union.txt"):
        text = (FORMS / name).read_text()
        assert wrap(text.encode()).plans == [json.loads(text[text.index("{") :], parse_float=str)]
    (wrapped,) = wrap((FORMS / "cockroach-text.txt").read_bytes()).envelopes
    assert (wrapped["engine"], wrapped["plan_version"]) == ("cockroachdb", "text")
    assert wrapped["raw_explain_output"].endswith("true\n\n• scan\n  table: ta@ta_pkey\n  spans: FULL SCAN")
    assert len(set(wrap((FORMS / "pg15-nested.json").read_bytes()).hashes)) == 3
    for name, utc in [("pg15-zone-GMT.log", "15:39:22.263Z"), ("zone-GMTp3.log", "13:00:01.250Z")]:
        (wrapped,) = wrap((FORMS / name).read_bytes(), "--log-timezone", "Etc/GMT+3").envelopes
        assert wrapped["execution_timestamp"].endswith(utc)


def test_a_dry_run_foresees_a_rejection(wrap):
    assert "would be rejected" in wrap(envelope(query_hash="x"), expect=3).err


def test_options_name_the_origin_and_the_topic_names_the_sender(gateway):
    log = "\n".join(text_entry(1)).replace("app@shop", "my app|shop|ann|").encode()
    options = ["--log-prefix", "%m [%p] %q%a|%d|%u| ", "--host", 'd"b', "--label", "env=a=b", "--label", "é="]
    gateway.command("send", "-", *options, stdin=log)
    (message,) = gateway.messages()
    wrapped = json.loads(message.value)
    assert wrapped["origin"] == {"host": 'd"b', "database": "shop", "user": "ann", "application": "my app"}
    assert (wrapped["labels"], wrapped["duration_ms"]) == ({"env": "a=b", "é": ""}, 1.5)
    assert wrapped["raw_explain_output"] == plan_of(text_entry(1))
    assert message.headers["forebay-source"] == "operator"
    assert message.headers["forebay-accepted-at"][:10] >= "2026-03-02"


def test_a_job_takes_raw_output_too(gateway):
    job = gateway.command_json("jobs", "submit", FORMS / "cri.log", "--wait", "--mask")
    assert job["status"] == "SUCCEEDED" and gateway.dead_letters()["total"] == 0
    sent = sorted(map(json.loads, gateway.values()), key=lambda each: each["query_hash"])
    assert [(each["query_hash"], each["raw_explain_output"]["Plan"]["Filter"]) for each in sent] == [
        (each, "(id = ?)") for each in THREE
    ]
    assert "line break" in gateway.command("jobs", "submit", FORMS / "broken-string.log", "--wait", expect=3).err
    gateway.command("jobs", "submit", FORMS / "mariadb-apostrophe.txt", expect=1)


def test_a_statement_that_looks_like_a_plan_is_not_one(wrap):
    forged = "\n".join(text_entry(2))
    entry = "LOG:  statement: select '\n\t" + forged.replace("\n", "\n\t") + "'\n" + "\n".join(text_entry(1)) + "\n"
    record = json.dumps({"error_severity": "LOG", "message": f"statement: select '\n{forged}'", "statement": forged})
    for log in (entry + record, "".join(f"db-1  | {line}\n" for line in entry.splitlines())):
        assert wrap(log.encode()).plans == [plan_of(text_entry(1))]


def test_an_endless_entry_costs_its_neighbours_nothing(wrap):
    lines = text_entry(1) + text_entry(2) + ["\t  " + "x" * 1000] * 26_000 + text_entry(3)
    done = wrap("".join(f"db-1  | {line}\n" for line in lines).encode(), expect=3)
    assert done.plans == [plan_of(text_entry(1)), plan_of(text_entry(3))] and ":5: This entry goes on" in done.err


@pytest.mark.parametrize("start, problem", [("x", ":5: This line is over 64 MiB"), ("\t", ":1: This entry goes on")])
def test_an_endless_line_costs_its_neighbours_nothing(wrap, start, problem):
    lines = text_entry(1) + [start + "x" * (70 << 20)] + text_entry(2)
    done = wrap("\n".join(lines).encode(), expect=3)
    assert done.plans == [plan_of(text_entry(n)) for n in ((1, 2) if start == "x" else (2,))] and problem in done.err


def csv_rows(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("dialect", [{}, {"quoting": csv.QUOTE_ALL}, {"delimiter": ";"}])
def test_an_export_may_have_a_row_of_csv_for_each_line(wrap, dialect):
    log = (FIXTURES / "raw" / "auto_explain_pg15_stderr.log").read_text() + "\n".join(text_entry(1))
    rows = [("time", "message", "id")] + [("2026-03-01T10:00:01Z", line, n) for n, line in enumerate(log.splitlines())]
    assert wrap(csv_rows(rows, **dialect).encode()).envelopes == wrap(log.encode()).envelopes


def pairs(name, fields, wrapped=lambda value: value):
    return [{name: key, "value": wrapped(value)} for key, value in fields.items()]


def otlp(host, line):
    resource = {"attributes": pairs("key", {"host.name": host}, lambda value: {"stringValue": value})}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": [{"body": {"stringValue": line}}]}]}]}


EXPORTS = {
    "otlp": lambda rows: "".join(json.dumps(otlp(*row)) + "\n" for row in rows),
    "pairs": lambda rows: json.dumps(
        {"results": [pairs("field", {"@logStream": host, "@message": line}) for host, line in rows]}, indent=2
    ),
    "nested": lambda rows: "".join(json.dumps({"message": line, "host": {"name": host}}) + "\n" for host, line in rows),
    "logfmt": lambda rows: "".join(f"host={host} level=info msg={json.dumps(line)}\n" for host, line in rows),
    "csv": lambda rows: csv_rows(("2026-03-01T10:00:01Z", *row) for row in rows),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_two_servers_in_one_export_keep_their_plans_apart(wrap, export):
    rows = [(f"db-{n}", text_entry(n)[index]) for index in range(4) for n in (0, 1)]
    assert wrap(EXPORTS[export](rows).encode()).plans == [plan_of(text_entry(n)) for n in (0, 1)]


def test_pages_columns_and_cells_around_whole_entries(wrap):
    entry = text_entry(1)
    jsonlog = json.dumps({"error_severity": "LOG", "message": "duration: 1.5 ms  plan:\n" + plan_of(entry)})
    for export in (
        "".join(json.dumps({"LogFileData": "\n".join(page) + "\n"}) + "\n" for page in (entry[:3], entry[3:])),
        "EVENTS\t1772359201000\t" + "\n".join(entry) + "\t1772359201000\n",
        csv_rows([("2026-03-01T10:00:01Z", jsonlog)]),
    ):
        assert wrap(export.encode()).plans == [plan_of(entry)], export


def test_an_export_that_has_spoiled_its_plans_sends_none(wrap):
    tree = text_entry(1) + ["\t  ->  Result  (cost=0.00..0.01 rows=1 width=4)"]
    for export, cause in [
        ("\n".join(reversed(text_entry(1) + text_entry(2))), "newest first"),
        ("\t".join("\n".join(text_entry(n)) for n in range(3)), "joined by tabs"),
        ("\n".join(line.strip() for line in tree), "lost the indentation"),
    ]:
        assert cause in wrap(export.encode(), expect=1).err


def test_colours_and_unbreakable_spaces_of_a_copy_change_nothing(wrap):
    log = "".join(f"db-1  | {line}\n" for line in text_entry(1) + text_entry("'a\xa0b'"))
    for copy in (
        log.replace("db-1  | ", "\x1b[36mdb-1  | \x1b[0m"),
        log.replace("  | ", "\xa0 |\xa0").replace("ms ", "ms\xa0"),
    ):
        assert wrap(copy.encode()).envelopes == wrap(log.encode()).envelopes


PSQL_ROWS = [
    "Sort  (cost=32.88..32.96 rows=32 width=224) (actual time=0.532..0.532 rows=0 loops=1)",
    "  Sort Key: orders.customer_name, orders.created_at, orders.status, orders.id",
    "  ->  Seq Scan on orders  (cost=0.00..29.84 rows=64 width=73) (actual time=0.026..0.397 rows=128 loops=1)",
    "        Filter: ((status = 'on its way'::text) AND (total > '100'::numeric) AND (id <> 7))",
    "Planning Time: 0.136 ms",
]


def test_rows_that_a_terminal_broke_are_joined_at_any_width(wrap):
    lines = [
        "QUERY PLAN".center(108).rstrip(),
        "-" * 108,
        *(" " + row for row in PSQL_ROWS),
        "(5 rows)",
        "",
        "shop=# select 1;",
    ]
    widths = range(60, 108)
    text = "".join(line[at : at + w] + "\n" for w in widths for line in lines for at in range(0, len(line) or 1, w))
    assert dict(zip(widths, wrap(text.encode()).plans)) == {w: "\n".join(PSQL_ROWS) for w in widths}


def test_a_text_plan_is_read_from_quotes_and_a_web_page_and_not_if_cut_off(wrap):
    plan = "\n".join(PSQL_ROWS)
    for copy in ("\n".join(f"'{row}'" for row in PSQL_ROWS), plan.replace("  ", "\xa0 ")):
        assert wrap(copy.encode()).plans == [plan]
    for cut in (plan[:-30], "\n".join(text_entry(1))[:-1], "QUERY PLAN\n      Result (cost=0.00\n x"):
        assert "leaves a parenthesis open" in wrap(cut.encode(), expect=1).err


def test_a_text_plan_leaves_a_pipe_though_nothing_follows_it(gateway):
    sender = gateway.spawn("send", "-", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
    for number in range(2):
        sender.stdin.write(("\n".join(text_entry(number)) + "\n").encode())
        wait_for(lambda: len(gateway.values()) == number + 1, "the plan")
    sender.stdin.close()
    assert sender.wait(timeout=30) == 0


def test_through_a_real_rsyslog(wrap, tmp_path):
    port, files = free_port(), ["RSYSLOG_FileFormat", "RSYSLOG_TraditionalFileFormat", "RSYSLOG_SyslogProtocol23Format"]
    (tmp_path / "conf").write_text(
        f'module(load="imtcp") input(type="imtcp" address="127.0.0.1" port="{port}")\n'
        + "".join(f'action(type="omfile" file="{tmp_path / name}" template="{name}")\n' for name in files)
    )
    log = (FIXTURES / "raw" / "auto_explain_pg15_stderr.log").read_text()
    entries = [each.rstrip("\n") for each in log.replace("\n2", "\n\0002").split("\0")]
    # As the server sends them: each line under a counter, or with syslog_split_messages off, whole.
    messages = [f"[{n}-{m + 1}] {line}" for n, each in enumerate(entries) for m, line in enumerate(each.split("\n"))]
    messages += [f"[{n}] {each}" for n, each in enumerate(entries) if len(each) < 7000]
    try:
        server = subprocess.Popen(["/usr/sbin/rsyslogd", "-n", "-f", tmp_path / "conf", "-i", "NONE"])
    except FileNotFoundError:
        raise Unavailable("rsyslog is not installed")

    def connect():
        with contextlib.suppress(OSError):
            return socket.create_connection(("127.0.0.1", port))

    try:
        with wait_for(connect) as connection:
            for message in messages + ["the end"]:
                framed = f"<134>Mar  1 10:00:01 db1 postgres[40]: {message}".encode()
                connection.sendall(b"%d %s" % (len(framed), framed))
        wait_for(lambda: all((tmp_path / n).exists() and b"the end" in (tmp_path / n).read_bytes() for n in files))
    finally:
        end(server)
    bare = wrap((log + "\n".join(each for each in entries if len(each) < 7000)).encode(), "--host", "db1").envelopes
    for name in files:
        assert wrap((tmp_path / name).read_bytes()).envelopes == bare, name


CARRIERS = {
    "prefix": lambda pid, line: f"[pod/db-{pid}/postgres] {line}\n",
    "syslog": lambda pid, line: f"Mar  1 10:00:01 db1 postgres[{pid}]: [7-1] " + line.replace("\t", "#011") + "\n",
    "cri": lambda pid, line: "".join(
        f"2026-03-01T10:00:01.1Z std{'out' if pid else 'err'} {part}\n" for part in ("P " + line[:20], "F " + line[20:])
    ),
    "json": lambda pid, line: json.dumps({"MESSAGE": line, "_PID": str(pid)}) + "\n",
    "array": lambda pid, line: json.dumps({"logStreamName": f"db-{pid}", "message": line}, indent=2) + ",\n",
    "csv": lambda pid, line: csv_rows([("2026-03-01T10:00:01Z", line)]),
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_follower_that_is_killed_at_random_loses_and_repeats_nothing(gateway, tmp_path, carrier):
    chance, log, count = random.Random(carrier), tmp_path / "db.log", 600
    pending = {pid: [line for n in range(pid, count, 2) for line in text_entry(n, pid)] for pid in (0, 1)}
    text = ""
    while pids := [pid for pid in pending if pending[pid]]:
        pid = pids[0] if carrier == "csv" else chance.choice(pids)
        text += CARRIERS[carrier](pid, pending[pid].pop(0))
    text = f"[{text[:-2]}]\n" if carrier == "array" else text
    # Within a line, since a pause after a whole one ends a text plan.
    cuts = sorted(at for at in chance.sample(range(200, len(text)), 25) if text[at - 1] != "\n")
    with open(log, "wb", buffering=0) as file, Follower(gateway, log) as follower:
        for start, stop in zip([0] + cuts, cuts + [len(text)]):
            file.write(text[start:stop].encode())
            time.sleep(chance.uniform(0, 0.12))
            end(follower.process), follower.start()
        wait_for(lambda: len(gateway.values()) >= count, "every plan", interval=0.2)
    found = sorted(json.loads(each)["raw_explain_output"] for each in gateway.values())
    assert found == sorted(plan_of(text_entry(n)) for n in range(count))
