"""`send --mask`, on what real servers print."""

import json
import re

import pytest

from support import mysql
from support.envelopes import envelope
from support.postgres import Postgres, debians_programs, newest_programs

CANARY = re.compile("canary|7351|63616e617279", re.IGNORECASE)

POSTGRES = r"""
CREATE TABLE orders (id int PRIMARY KEY, note text, tags text[], doc jsonb, bits bytea);
SELECT * FROM orders WHERE note = 'canary' AND id > 7351 AND id < 7351e3 LIMIT 7351;
SELECT 'it''s canary', E'\' canary', $$canary$$, $q$ $$ canary $q$, U&'canary', N'canary' FROM orders;
SELECT /* canary /* canary */ canary */ note -- canary's
  FROM orders WHERE note IN ('canary', 'a canary') AND tags @> '{canary}' AND doc @> '{"canary": 7351}';
SELECT note FROM orders WHERE note = 'one
Seq Scan on canary  (cost=0.00..7351.00 rows=1 width=4)
  Relations: canary' ORDER BY note || 'canary', bits = '\x63616e617279';
SELECT * FROM orders, generate_series(1, 7351) WHERE note LIKE '%canary (cost=7351)' AND id = -7351;
SELECT note, sum(id + 7351) OVER (ORDER BY id ROWS 7351 PRECEDING) FROM orders TABLESAMPLE system (0.7351);
PREPARE p(text, int) AS SELECT * FROM orders WHERE note = $1 AND id = $2;
EXECUTE p('bound
canary', 7351);
INSERT INTO orders VALUES (7351, 'canary') ON CONFLICT (id) DO UPDATE SET note = 'canary' WHERE orders.id <> 7351;
SET standard_conforming_strings = off;
SET escape_string_warning = off;
SELECT note FROM orders WHERE note = 'a\' canary';
"""

TABLE = """
CREATE TABLE orders (id int PRIMARY KEY, note varchar(40), other text, KEY (note));
INSERT INTO orders VALUES (1, 'a', 'a'), (2, 'b', 'b'), (3, 'c', 'c');
"""
MYSQL = [
    "SELECT id FROM orders WHERE note = 'canary' AND id > 7351 LIMIT 7351",
    "SELECT id FROM orders WHERE other = \"canary\" /* canary */ OR other = x'63616e617279' # canary's\n",
    "SELECT id FROM orders WHERE note BETWEEN 'canary' AND 'd canary' ORDER BY concat(other, 'canary')",
    "SELECT 'canary', concat(note, _utf8mb4'canary') FROM orders WHERE other LIKE '%canary%' AND id IN (1, 2, 7351)",
    "SELECT note, count(*) FROM orders GROUP BY note HAVING max(other) > 'one\ncanary'",
]
NAMED_AFTER_LITERALS = [
    "SELECT * FROM (SELECT 'canary', 7351, concat(note, 'canary'), id FROM orders LIMIT 5) d WHERE id > 1 ORDER BY 3",
    "SELECT 'a canary', id FROM orders UNION SELECT note, 1 FROM orders ORDER BY 1",
]
APOSTROPHES = [
    r"SELECT id FROM orders WHERE note = 'O\'canary' OR other = 'it''s a canary'",
    "SELECT id FROM orders WHERE note = 'x'' canary'",
    "SELECT id FROM orders WHERE note > 'x'' canary' AND note < 'y''canary'",
]


def canary_in(plans):
    """Estimates of rows may follow from a literal, and a timing may have its digits by chance."""
    return CANARY.search(re.sub(r'rows=\d+|"Plan Rows": \d+|\d\.\d{5,}', "", json.dumps(plans)))


def check(wrap, output, count, measure):
    plain, masked = wrap(output), wrap(output, "--mask")
    assert len(masked.plans) == count and masked.hashes == plain.hashes
    for before, after in zip(plain.plans, masked.plans):
        assert canary_in(before) and not canary_in(after), after
        before, after = json.dumps(before).replace("cost=0.00..7351.00", ""), json.dumps(after)
        assert "orders" in after and re.findall(measure, after) == re.findall(measure, before) != []
    return json.dumps(masked.plans)


@pytest.mark.parametrize("programs", [debians_programs, newest_programs])
@pytest.mark.parametrize("form", ["json", "text"])
def test_postgresql(wrap, programs, form):
    explain = {"log_min_duration": 0, "log_format": form, "log_verbose": "on"}
    settings = {"shared_preload_libraries": "auto_explain", **{f"auto_explain.{k}": v for k, v in explain.items()}}
    with Postgres(programs, log_timezone="UTC", **settings) as server:
        server.psql(server.url(), script=POSTGRES.encode())
        log = (server.directory / "server.log").read_bytes()
    masked = check(wrap, log, 9, r'cost=\d[\d.]+ |"Total Cost": "[\d.]+"')
    assert "(orders.note = ?::text)" in masked and "Query Parameters" not in masked


def test_mysql(wrap):
    queries = MYSQL + APOSTROPHES + NAMED_AFTER_LITERALS
    with mysql.mysql() as client:
        client(TABLE)
        for version, form in [(1, "FORMAT=JSON"), (2, "FORMAT=JSON"), (2, "FORMAT=TREE"), (2, "ANALYZE FORMAT=TREE")]:
            script = f"SET explain_json_format_version = {version};" + "".join(f"EXPLAIN {form} {q};" for q in queries)
            plain = wrap(client(script, "-N", "-r")).plans
            for style in (["-N", "-r"], ["-t"], ["-E"], ["-B"]):
                output = client(script, *style)
                assert "ANALYZE" in form or wrap(output).plans == plain, style
                masked = wrap(output, "--mask").plans
                assert len(masked) == len(queries) and canary_in(plain) and not canary_in(masked), (form, style, masked)
                assert all(word in json.dumps(masked) for word in ("orders", "note", "cost"))


def test_mariadb(wrap):
    with mysql.mariadb() as client:
        client(TABLE)
        output = client("".join(f"ANALYZE FORMAT=JSON {each};" for each in MYSQL), "-E")
    assert "orders.other = ?" in check(wrap, output, len(MYSQL), r'"r_loops": \d+')


def test_what_is_not_known_is_masked_and_envelopes_are_too(wrap):
    plan = {"Plan": {"Relation Name": "orders", "New": ["canary"], "Total Cost": 3}}
    kept = [{"Plan": {"Relation Name": "orders", "New": ["?"], "Total Cost": 3}}]
    assert wrap(json.dumps(plan).encode(), "--mask").plans == kept
    done = wrap(envelope(plan=plan, note="canary") + b'\n{"query_hash": canary}', "--mask", expect=3)
    assert done.plans == kept and b"canary" not in done.stdout and "It was not sent" in done.err
    text = "distribution: local\n\n• scan\n  table: t@k\n  spans: [/'canary' - /7351]\n  new: canary"
    assert wrap(text.encode(), "--mask").plans == [text[: text.index("[")] + "[/? - /?]\n  new: ?"]
