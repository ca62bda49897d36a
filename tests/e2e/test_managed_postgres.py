"""PostgreSQL as others have set it up."""

import datetime
import time
import urllib.parse

from support.common import run, wait_for
from support.envelopes import envelope


def name_of(fleet):
    return fleet["database_url"].rsplit("/", 1)[1]


def test_a_count_of_dead_letters_that_fell_behind_mends_itself(new_gateway, fleet, postgres):
    gateway = new_gateway(**fleet).start()
    gateway.send([b"bad"] * 5, expect=422)
    gateway.drained()
    postgres.sql(fleet["database_url"], "UPDATE dead_letter_clock SET last_seq = 2")
    gateway.send([b"bad"] * 5, expect=422)
    assert gateway.drained().dead_letters()["total"] == 10 and gateway.events("dead_letters_recounted")


def test_a_role_that_may_not_create_tables_is_told_what_to_grant(new_gateway, fleet, postgres):
    role = name_of(fleet)
    postgres.sql(fleet["database_url"], f"CREATE ROLE {role} LOGIN")
    gateway = new_gateway(**{**fleet, "database_url": fleet["database_url"].replace("forebay@", role + "@")})
    grant = f"GRANT USAGE, CREATE ON SCHEMA public TO {role}"
    assert grant in gateway.command("doctor", expect=1).out
    assert grant in gateway.start().problems()["store_unavailable"]["what"]
    postgres.sql(fleet["database_url"], grant)
    wait_for(lambda: gateway.status()["store"]["available"])


def test_latin1_is_refused_for_a_new_store_and_survived_in_an_old_one(new_gateway, fleet, postgres):
    latin1 = fleet["database_url"] + "l"
    postgres.sql(postgres.url(), f"CREATE DATABASE {name_of(fleet)}l ENCODING 'LATIN1' TEMPLATE template0")
    assert "LATIN1" in new_gateway(**{**fleet, "database_url": latin1}).command("--serve", expect=1).err

    gateway = new_gateway(**fleet).start()
    gateway.stop()
    postgres.psql(latin1, script=run(postgres.bin / "pg_dump", fleet["database_url"]))
    gateway.start(database_url=latin1).call("PUT", "schemas/v3", {"required": ["é€"]})
    gateway.send([envelope(plan_version="v3"), b"bad"], expect=422)
    details = [each["detail"] for each in gateway.drained().dead_letters()["items"]]
    assert len(details) == 2 and any("é?" in each for each in details)


def test_sessions_that_the_server_ends_while_idle_cost_no_request(new_gateway, fleet, postgres):
    postgres.sql(postgres.url(), f"ALTER DATABASE {name_of(fleet)} SET idle_session_timeout = '300ms'")
    gateway = new_gateway(**fleet).start()
    for _ in range(4):
        time.sleep(0.7)
        gateway.new_token("ingest")
        assert gateway.get("ingest-jobs")["total"] == 0
    assert gateway.events("store_unavailable") == []


def test_values_stay_values_whatever_the_servers_settings(new_gateway, fleet, postgres):
    for setting in (
        "standard_conforming_strings = off",
        "DateStyle = German",
        "bytea_output = escape",
        "TimeZone = 'Asia/Kathmandu'",
    ):
        postgres.sql(postgres.url(), f"ALTER DATABASE {name_of(fleet)} SET {setting}")
    gateway, odd = new_gateway(**fleet).start(), "a\\'; -- ? $1"
    gateway.send([odd.encode()], expect=422)
    (letter,) = gateway.drained().dead_letters()["items"]
    assert gateway.request("GET", f"dead-letters/{letter['id']}/payload").body == odd.encode()
    assert abs(datetime.datetime.fromisoformat(letter["received_at"]).timestamp() - time.time()) < 60
    assert gateway.dead_letters(source=odd)["total"] == 0
    assert odd in gateway.call("DELETE", "tokens/" + urllib.parse.quote(odd), expect=404)["detail"]
