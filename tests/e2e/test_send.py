import csv
import gzip
import hashlib
import io
import json
import lzma
import random
import shutil
import signal
import subprocess
import time

import pytest

from support.common import FIXTURES, end, run, wait_for
from support.envelopes import SAMPLES, by_partition, envelope, envelopes, ndjson, values_by_partition
from support.follower import Follower
from support.postgres import Postgres

RAW = FIXTURES / "raw"
LOGS = ["auto_explain_pg15_stderr.log", "auto_explain_pg15_csvlog.csv", "auto_explain_pg15_jsonlog.json"]


def documents_in(content):
    text, found = content.decode().strip(), []
    while text:
        document, length = json.JSONDecoder(parse_float=str).raw_decode(text)
        found.append(document)
        text = text[length:].strip()
    return found


def entry(number, prefix="2026-03-01 10:00:00.123 UTC [7] ", query=None):
    plan = json.dumps({"Query Text": query or f"select {number}", "Plan": {"n": number}}, indent=2)
    return (prefix + "LOG:  duration: 1.0 ms  plan:\n\t" + plan.replace("\n", "\n\t") + "\n").encode()


def test_envelopes_from_files_folders_archives_and_a_pipe(gateway, tmp_path):
    folder = tmp_path / "données"
    (folder / "inner").mkdir(parents=True)
    (folder / "a.ndjson.xz").write_bytes(lzma.compress(ndjson(SAMPLES * 30)))
    (folder / "b.json").write_text(
        "[" + ",\r\n".join(each.decode() for each in envelopes(3)) + "]", encoding="utf-16", newline=""
    )
    (folder / "inner" / "c.gz").write_bytes(gzip.compress(b"\n".join([envelope(3), b"", b"{bad", envelope(4)])))
    done = gateway.command("send", folder, "-", stdin=envelope(5), expect=3)
    assert "1,806 accepted, 1 rejected" in done.out and "c.gz:3: rejected, malformed_json" in done.err
    assert values_by_partition(gateway.messages()) == by_partition(SAMPLES * 30 + envelopes(6))
    assert "missing.json" in gateway.command("send", tmp_path / "missing.json", expect=1).err
    assert "no envelope and no plan" in gateway.command("send", "-", stdin=b"a,b\n1,2\n", expect=1).err
    gateway.command("send", expect=2)
    gateway.stop()
    assert "forebay --serve" in gateway.command("send", folder, expect=1).err


def test_send_passes_on_a_slow_pipe_at_once_and_rides_out_a_drain_and_a_crash(gateway):
    sender = gateway.spawn(
        "send", "-", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    )
    sender.stdin.write(envelope(0) + b"\n")
    wait_for(gateway.values, "the first record")
    gateway.post("drain")
    sender.stdin.write(envelope(1) + b"\n")
    assert b"Waiting to retry" in sender.stderr.readline()
    assert gateway.crash().status()["gateway"]["state"] == "draining"
    gateway.command("drain", "--cancel")
    assert b"2 accepted" in sender.communicate(timeout=60)[0] and gateway.values() == sorted(envelopes(2))


@pytest.mark.parametrize(
    "reference, others",
    [
        ("psql_At.json", ["psql_aligned.txt"]),
        ("psql_At_multi.txt", []),
        ("mysql_v1_N_r.txt", ["mysql_v1_G.txt", "mysql_v1_batch.txt", "mysql_v1_table.txt"]),
        ("mysql_v1_N_r_multi.txt", ["mysql_v1_G_multi.txt", "mysql_v1_batch_multi.txt"]),
        ("mysql_v2_N_r.txt", ["mysql_v2_G.txt", "mysql_v2_batch.txt"]),
        ("mysql_v2_N_r_multi.txt", []),
        *[(path.name, []) for path in sorted(RAW.glob("psql_At_odd*"))],
    ],
)
def test_a_clients_output_gives_the_plans_that_it_shows(wrap, reference, others):
    engine, version = ("mysql", "v1") if "mysql" in reference else ("postgresql", "v2")
    for name in [reference, *others]:
        content = (RAW / name).read_bytes()
        for saved in (content, content.replace(b"\n", b"\r\n").rstrip(), content.decode().encode("utf-16")):
            done = wrap(saved)
            assert done.plans == documents_in((RAW / reference).read_bytes()), name
            assert {(each["engine"], each["plan_version"]) for each in done.envelopes} == {(engine, version)}


def test_all_the_raw_samples_are_accepted(gateway):
    summary = gateway.command_json("send", RAW)
    assert summary["found"] == summary["accepted"] == len(gateway.values()) == 110


def test_three_kinds_of_log_give_the_same_plans_times_and_fingerprints(wrap):
    rows = [json.loads(line) for line in (RAW / LOGS[2]).read_text().split("\n")[:-1]]
    rows = [row for row in rows if " plan:\n" in row["message"]]
    stderr, csvlog, jsonlog = (wrap((RAW / name).read_bytes()) for name in LOGS)
    assert (
        stderr.plans
        == csvlog.plans
        == jsonlog.plans
        == [documents_in(row["message"].split("\n", 1)[1].encode())[0] for row in rows]
    )
    for done in (stderr, csvlog, jsonlog):
        assert [each["execution_timestamp"] for each in done.envelopes] == [
            row["timestamp"].replace(" UTC", "Z").replace(" ", "T") for row in rows
        ]
    assert stderr.hashes == csvlog.hashes == jsonlog.hashes
    assert all("falls back to the query text" in done.err for done in (stderr, csvlog, jsonlog))
    # psql uses the simple protocol, so here the log's ids do tell the statements apart.
    ids = [row["query_id"] for row in rows]
    assert len(set(zip(ids, jsonlog.hashes))) == len(set(ids)) < len(rows), "literals made a difference"
    assert set(wrap((RAW / LOGS[2]).read_bytes(), "--query-hash", "AB" * 8).hashes) == {"ab" * 8}


@pytest.mark.parametrize(
    "prefix, options, utc",
    [
        ("[77] 2026-03-01 10:00:00 +0530 app@shop ", [], "2026-03-01T04:30:00.000Z"),
        ("2026-07-01 10:00:00.500 CEST,2026-07-01 08:00:00 CEST ", [], "2026-07-01T08:00:00.500Z"),
        ("1772359200.250:", [], "2026-03-01T10:00:00.250Z"),
        ("2026-03-01 10:00:00 IST ", ["--log-timezone", "Asia/Kolkata"], "2026-03-01T04:30:00.000Z"),
        ("2026-11-01 01:30:00 CST ", ["--log-timezone", "America/Chicago"], "2026-11-01T07:30:00.000Z"),
        ("2026-03-01 10:00:00 UTC:10.0.0.1(5432):app@shop:[9]:", [], "2026-03-01T10:00:00.000Z"),
    ],
)
def test_any_log_line_prefix(wrap, prefix, options, utc):
    assert [each["execution_timestamp"] for each in wrap(entry(1, prefix), *options).envelopes] == [utc]


@pytest.mark.parametrize(
    "content, remedy",
    [
        (entry(1, "2026-03-01 10:00:00 IST "), "Europe/Dublin"),
        (b"  ->  Seq Scan on t  (cost=0.00..35.50 rows=2550)\n  ->  Hash  (cost=1..2)\n", "first line is missing"),
        (b'LOG:  duration: 1.0 ms  plan:\n\tQuery Text: "select 1"\n\tPlan: \n', "log_format = json"),
        (b"LOG:  duration: 1.0 ms  plan:\nLOG:  checkpoint starting\n", "none follows it"),
        (b"LOG:  duration: 1.0 ms  plan: Query Text: select 1 Result  (cost=0.00..0.01)\n", "run together"),
        (b"LOG:  duration: 1.0 ms  plan:\n\tQuery Text: select\n", "before its first node"),
        ((RAW / "psql_aligned.txt").read_bytes()[:900], "cut off"),
        (
            b'[\n  {\n    "Plan": 1\n  }\n]\n'.replace(b"Plan", b"Other") + b"QUERY PLAN\n",
            "neither an envelope nor a plan",
        ),
    ],
    ids=["zone", "fragment", "yaml", "no body", "flat", "no node", "cut off", "other json"],
)
def test_what_cannot_be_read_says_what_to_change(wrap, content, remedy):
    done = wrap(content, expect=1)
    assert done.err.count(remedy) == 1 and not done.plans


def test_a_cut_off_plan_takes_no_neighbour_with_it_and_its_line_is_named(wrap):
    whole = (RAW / "psql_At.json").read_bytes()
    lines = whole.splitlines(keepends=True)
    for kept in range(2, len(lines) - 1, 3):
        done = wrap(whole + b"".join(lines[:kept]) + whole, expect=3)
        assert len(done.plans) == 2 and f":{len(lines) + 1}: This plan is cut off" in done.err


def test_every_style_of_a_real_psql(wrap, postgres):
    query = "SELECT 'a+b | \"c\".' AS \"é\", repeat('long ', 3) || relname || '%s' FROM pg_class WHERE oid > 5;\n" % (
        "x y" * 40
    )
    script = f"EXPLAIN (FORMAT JSON, VERBOSE) {query}"
    expected = documents_in(postgres.psql(postgres.url(), "-At", script=script.encode())) * 2
    styles = [["--csv"], ["--csv", "-x"], ["-A"], ["-A", "-x"], ["-t"], ["-P", "linestyle=old-ascii"]]
    styles += [["-P", "linestyle=unicode", "-P", "border=2", "-P", "unicode_border_linestyle=double"]]
    styles += [
        [
            "-P",
            f"border={border}",
            "-P",
            f"linestyle={line}",
            "-P",
            f"format={layout}",
            "-P",
            f"expanded={expanded}",
            "-P",
            "columns=60",
        ]
        for border in (0, 1, 2)
        for line in ("ascii", "unicode")
        for layout in ("aligned", "wrapped")
        for expanded in ("on", "off")
    ]
    for style in styles:
        output = postgres.psql(postgres.url(), "-e", *style, script=("\\timing on\n" + script * 2).encode())
        assert wrap(b"shop=> \\timing\n" + output + b"shop=> ").plans == expected, style
    for options in ("VERBOSE", "VERBOSE, COSTS OFF"):
        script = f"EXPLAIN ({options}) {query[:-2]} ORDER BY 2 LIMIT 3;\n".encode()
        expected = [postgres.psql(postgres.url(), "-At", script=script).decode().rstrip()] * 2
        for style in styles:
            if style != ["-t"] or options == "VERBOSE":
                output = postgres.psql(postgres.url(), "-e", *style, script=b"\\timing on\n" + script * 2)
                assert wrap(b"shop=> \\timing\n" + output + b"shop=> ").plans == expected, (options, style)
    for form in ("YAML", "XML"):
        output = postgres.psql(postgres.url(), script=f"EXPLAIN (FORMAT {form}) {query}".encode() * 2)
        assert wrap(output, expect=1).err.count(f"is in {form} format") == 2, form


def test_follow_goes_through_every_kind_of_rotation(gateway, tmp_path):
    def append(path, content=None):
        with open(path, "ab") as file:
            file.write(content or entry(next(numbers)))

    def arrived(count):
        def found():
            return sorted(json.loads(each)["raw_explain_output"]["Plan"]["n"] for each in gateway.values())

        assert wait_for(lambda: len(now := found()) >= count and now, f"{count} plans") == list(range(count))

    numbers, log = iter(range(100)), tmp_path / "postgresql.log"
    rotated = [tmp_path / f"postgresql.log.{suffix}" for suffix in ("1", "2", "3.gz", "9")]
    append(rotated[3], entry(-1))
    append(log)
    with Follower(gateway, log) as follower:
        arrived(1)
        halves = entry(next(numbers))
        append(log, halves[:90])
        time.sleep(0.5)
        append(log, halves[90:])
        arrived(2)
        log.rename(rotated[0]), append(rotated[0]), append(log)
        arrived(4)
        append(log), shutil.copy(log, rotated[1]), log.write_bytes(b""), append(log)
        arrived(6)
        append(log), log.unlink(), append(log)
        arrived(8)

        assert end(follower.process, signal.SIGTERM) == 0 and b"8 accepted" in follower.process.stdout.read()
        append(log), rotated[2].write_bytes(gzip.compress(log.read_bytes())), log.unlink(), append(log)
        gateway.stop()
        follower.start()
        time.sleep(0.5)
        gateway.start()
        arrived(10)
        assert "Another follower" in gateway.command("send", "--follow", log, expect=1).err


@pytest.mark.parametrize("destination", ["stderr", "csvlog", "jsonlog"])
def test_each_plan_of_a_real_pgbench_arrives_under_one_id_though_both_ends_are_killed(gateway, destination):
    explain = {"log_min_duration": 0, "log_format": "json", "log_verbose": "on"}
    settings = {"shared_preload_libraries": "auto_explain", **{f"auto_explain.{k}": v for k, v in explain.items()}}
    logging = {
        "logging_collector": "on",
        "log_destination": destination,
        "log_rotation_size": "300kB",
        "log_timezone": "UTC",
    }
    chance = random.Random(destination)
    with Postgres(compute_query_id="on", fsync="off", **settings, **logging) as server, Follower(
        gateway, server.data / "log"
    ) as follower:
        run(server.bin / "pgbench", "-i", "-q", server.url())
        with subprocess.Popen(
            [server.bin / "pgbench", "-T", "5", "-R", "150", server.url()], stdout=subprocess.DEVNULL
        ) as load:
            while load.poll() is None:
                time.sleep(chance.uniform(0.1, 0.4))
                if chance.random() < 0.4:
                    gateway.crash()
                else:
                    end(follower.process), follower.start()
        server.stop()
        logs = list((server.data / "log").iterdir())
        logged = sum(path.read_bytes().count(b" ms  plan:") for path in logs)
        assert logged > 500 and len(logs) > 2
        wait_for(lambda: len(gateway.messages()) >= logged, "every plan", interval=0.5)
        time.sleep(0.5)
        messages = gateway.messages()
        assert len(messages) == len({each.headers["forebay-record-id"] for each in messages}) == logged
        assert len({each.key for each in messages}) < 20 and gateway.dead_letters()["total"] == 0


def test_a_csvlog_saved_again_with_fewer_quotes(wrap):
    log = (RAW / "auto_explain_pg15_csvlog.csv").read_bytes()
    saved = io.StringIO()
    csv.writer(saved).writerows(csv.reader(io.StringIO(log.decode(), newline="")))
    assert wrap(saved.getvalue().encode()).envelopes == wrap(log).envelopes


def test_fingerprints_never_change(wrap):
    """A release that hashed otherwise would move statements to other partitions."""
    query = "/* app */ SELECT a, \"B\" FROM 2023_orders WHERE x IN (1, -2) AND y = E'\\\\'"
    masked = b'select a , "B" from 2023_orders where x in ( ? ) and y = ?'
    assert wrap(entry(1, query=query)).hashes == [hashlib.sha256(masked).hexdigest()]
    plan = b'[{"Plan": {"Filter": "(a = \'x\'::text)", "Plan Rows": 1.5e3}}]'
    masked = b'[{"Plan":{"Filter":"( a = ? : : text )","Plan Rows":?}}]'
    assert wrap(plan).hashes == [hashlib.sha256(masked).hexdigest()]


def test_a_query_id_in_the_prefix_is_not_the_fingerprint(wrap):
    assert wrap(entry(1, "2026-03-01 10:00:00 UTC -1234567890123456789 ")).hashes == wrap(entry(1)).hashes


def test_a_batch_that_was_stored_before_an_upgrade_is_not_sent_again(gateway, tmp_path):
    log = tmp_path / "postgresql.log"
    log.write_bytes(entry(1))
    with Follower(gateway, log):
        wait_for(gateway.messages)
        (state_file,) = gateway.directory.rglob("follow-*.json")
        wait_for(lambda: json.loads(state_file.read_text())["logs"][0]["offset"])
    # As a follower leaves it that wrapped the next entry otherwise, and died before it had the answer.
    state = json.loads(state_file.read_text())
    state["logs"][0].update(pending_key="before", pending_bytes=len(entry(2)))
    state_file.write_text(json.dumps(state))
    state_file.with_suffix(".json.lock").write_bytes(b"")  # as one leaves it that is killed while it starts
    gateway.send([envelope(2)], headers={"Idempotency-Key": "before"})
    with open(log, "ab") as file:
        file.write(entry(2) + entry(3))
    with Follower(gateway, log):
        wait_for(lambda: any(b"select 3" in value for value in gateway.values()))
    assert len(gateway.values()) == 3


def test_follow_keeps_bad_envelopes_as_dead_letters(gateway, tmp_path):
    log, bad = tmp_path / "agent.ndjson", [b"{bad", b"oops", envelope(1)[:-9], b'{"foo":1}']
    log.write_bytes(ndjson([envelope(0), *bad]) + envelope(2)[:30])
    with Follower(gateway, log):
        wait_for(lambda: gateway.dead_letters()["total"] == len(bad))
        with open(log, "ab") as file:
            file.write(envelope(2)[30:] + b"\n")
        wait_for(lambda: len(gateway.values()) == 2)
    assert gateway.values() == sorted([envelope(0), envelope(2)])
    assert gateway.command("dlq", "export").stdout == ndjson(bad)


def test_follow_takes_each_log_of_a_directory_in_its_richest_form(gateway, tmp_path):
    logs = tmp_path / "log"
    logs.mkdir()
    for name in LOGS:
        shutil.copy(RAW / name, logs / f"monday{(RAW / name).suffix}")
    (logs / "tuesday.log.gz").write_bytes(gzip.compress(entry(1, query="select " + "x" * 50_000) * 200))
    count = (RAW / LOGS[0]).read_bytes().count(b" ms  plan:") + 200
    with Follower(gateway, logs) as follower:
        wait_for(lambda: gateway.status()["intake"]["accepted_total"] >= count)
        time.sleep(0.5)
        assert end(follower.process, signal.SIGTERM) == 0
    assert gateway.status()["intake"]["accepted_total"] == count
