"""Statements of a real PostgreSQL, set up as the manual says, and their fingerprints."""

import collections
import json
import re

import pytest

from support.common import ROOT, run
from support.postgres import Postgres, debians_programs, newest_programs

TABLES = """
CREATE TABLE accounts AS SELECT n AS id, 0 AS balance FROM generate_series(1, 100) n;
CREATE TABLE history (id int, amount int);
CREATE FUNCTION transfer(who int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    UPDATE accounts SET balance = balance - 1 WHERE id = who;
    DELETE FROM history WHERE id = who;
    RETURN (SELECT max(balance) FROM accounts);
END $$;
"""
# In a transaction, the extended protocol logs each plan when the next statement is bound.
SCRIPT = r"""
\set id random(1, 100)
BEGIN;
SELECT balance FROM accounts WHERE id = :id;
INSERT INTO history VALUES (:id, :id);
SELECT transfer(:id);
SELECT count(*) FROM history;
END;
"""
STATEMENTS = 7


def settings_in_the_manual():
    (block,) = re.findall(r"```ini\n(shared_preload.*?)```", (ROOT / "docs" / "logs.md").read_text(), re.DOTALL)
    return {name: value.strip("'") for name, value in re.findall(r"^([\w.]+) = (\S+)", block, re.MULTILINE)}


@pytest.mark.parametrize("protocol", ["simple", "extended", "prepared"])
@pytest.mark.parametrize("programs", [debians_programs, newest_programs])
def test_each_statement_has_one_fingerprint_and_no_two_share_one(new_gateway, tmp_path, programs, protocol):
    settings = {
        **settings_in_the_manual(),
        "auto_explain.log_min_duration": -1,
        "auto_explain.log_nested_statements": "on",
        "log_destination": "stderr,csvlog,jsonlog",
        "log_line_prefix": "%m [%p] %Q ",
        "fsync": "off",
    }
    (tmp_path / "script.sql").write_text(SCRIPT)
    with Postgres(programs, **settings) as server:
        server.sql(server.url(), TABLES)
        url = server.url() + "?options=-c%20auto_explain.log_min_duration%3D0"
        run(server.bin / "pgbench", "-n", "-t", 20, "-M", protocol, "-f", tmp_path / "script.sql", url)
        server.stop()
        by_format = {}
        for suffix in ("log", "csv", "json"):
            (log,) = (server.data / "log").glob("*." + suffix)
            sent = map(json.loads, new_gateway().command("send", "--dry-run", log).stdout.splitlines())
            by_format[suffix] = collections.Counter(
                (re.sub(r"\d+", "N", each["raw_explain_output"]["Query Text"]), each["query_hash"]) for each in sent
            )

    pairs = by_format["log"]
    assert pairs == by_format["csv"] == by_format["json"]
    assert len({text for text, _ in pairs}) == len({fingerprint for _, fingerprint in pairs}) == STATEMENTS
    assert list(pairs.values()) == [20] * STATEMENTS
