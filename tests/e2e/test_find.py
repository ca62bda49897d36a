"""Where a record is."""

import datetime
import time

from support.common import free_port
from support.envelopes import envelope, envelopes, fingerprint


def now():
    time.sleep(0.01)
    moment = datetime.datetime.now(datetime.timezone.utc).isoformat()
    time.sleep(0.01)
    return moment


def all_pages(gateway, **query):
    pages = [gateway.get("records", **query)]
    while pages[-1]["cursor"]:
        pages.append(gateway.get("records", **query, cursor=pages[-1]["cursor"]))
    return [item for page in pages for item in page["items"]]


def test_a_record_is_found_in_the_spool_and_then_where_an_outage_has_put_it(new_gateway, either_broker):
    gateway = new_gateway(**{**either_broker, "kafka_brokers": f"127.0.0.1:{free_port()}"}).start()
    token = gateway.new_token("ingest", name="db-1")
    for _ in range(20):
        gateway.send([envelope(1)] * 3, token=token)
    since = now()
    gateway.send([envelope(1), envelope(2), envelope(1, plan=[])], token=token, expect=207), gateway.send([envelope(1)])
    window = ["--since", since, "--until", now()]
    gateway.send([envelope(1)], token=token)
    time.sleep(3.5)

    partial = gateway.command("find", "db-1", fingerprint(1), *window, expect=1)
    assert (partial.out.count("spooled"), partial.out.count("dead_letter")) == (1, 1) and "not complete" in partial.err
    messages = gateway.restart(kafka_brokers=either_broker.get("kafka_brokers", "embedded")).messages()
    letter, delivered = gateway.command_json("find", "db-1", fingerprint(1), *window)["items"]
    assert (letter["state"], letter["record_id"]) == ("dead_letter", gateway.dead_letters()["items"][0]["id"])
    (message,) = [each for each in messages if each[:2] == (delivered["partition"], delivered["offset"])]
    assert message.headers["forebay-record-id"] == delivered["record_id"] and delivered["record_id"] in partial.out
    for record in (letter, delivered):
        assert gateway.command_json("find", record["record_id"].upper())["items"] == [record]


def test_pages_give_each_record_once_and_a_tenant_only_its_own(new_gateway, either_broker):
    gateway = new_gateway(**either_broker).start()
    gateway.send(envelopes(300) + [b"bad"] * 70, expect=207)
    gateway.send([envelope(), b"bad"], expect=207, headers={"X-Tenant-Id": "acme"})
    found = all_pages(gateway.drained(), limit=7, until=now())
    assert len(found) == len({each["record_id"] for each in found}) == 372
    assert len(all_pages(gateway, headers={"X-Tenant-Id": "acme"})) == 2
    assert all_pages(gateway, since=now()) == [] and len(gateway.command_json("find", "--limit", 99)["items"]) == 99


def test_a_wrong_search_is_refused(gateway):
    for query in ({"query_hash": "xyz"}, {"record_id": "1"}, {"cursor": "9_0_0"}, {"cursor": "x"}, {"sorce": "a"}):
        assert gateway.request("GET", "records", **query).status == 422, query
    assert "10:02" in gateway.command("find", "--at", "noon", expect=2).err
