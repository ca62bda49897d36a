import os
import time

import pytest

from support.common import wait_for
from support.envelopes import SAMPLES, by_partition, envelope, envelopes, hash_of, values_by_partition
from support.gateway import DLQ_TOPIC, TOPIC
from support.mock_kafka import MockKafka
from support.soak import Ledger

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.mark.parametrize("source", ["samples", "corpus"])
def test_plans_arrive_byte_for_byte_on_their_partition_in_order(
    request, new_gateway, either_broker, corpus_file, source
):
    records = SAMPLES * 5 if source == "samples" else corpus_file("plans") + corpus_file("large")
    gateway = new_gateway(**either_broker).start()
    for first in range(0, len(records), 250):
        gateway.send(records[first : first + 250], headers={"traceparent": TRACE})
    messages = gateway.messages()
    if either_broker:
        assert sorted(request.getfixturevalue("kafka").messages(gateway.topic)) == sorted(messages)
    assert values_by_partition(messages) == by_partition(records)
    assert len({each.headers.pop("forebay-record-id") for each in messages}) == len(records)
    for each in messages:
        assert each.key == hash_of(each.value)
        assert each.headers.pop("forebay-accepted-at").endswith("Z") and each.headers.pop("forebay-source")
        assert ("forebay-position" in each.headers) == bool(either_broker)
        each.headers.pop("forebay-position", None)
        assert each.headers == {"tenant_id": "default", "baggage": "query_hash=" + each.key, "traceparent": TRACE}


def test_consume_keeps_a_groups_place_and_the_lag_shows(new_gateway, either_broker):
    gateway = new_gateway(consumer_group=f"g{os.urandom(4).hex()}", **either_broker).start()
    consume = ["consume", "--group", gateway.settings["consumer_group"]]
    gateway.send(envelopes(100))
    assert gateway.drained().status()["broker"]["consumer_lag"] is None
    assert not [name for name in gateway.metrics() if name.startswith("pipeline_consumer_lag")]
    first = wait_for(lambda: (done := gateway.command(*consume, expect=None)).returncode == 0 and done)
    assert sorted(first.stdout.splitlines()) == sorted(envelopes(100))
    gateway.send(envelopes(30, 100))
    wait_for(lambda: gateway.status()["broker"]["consumer_lag"] == 30, "the lag")
    assert sorted(gateway.restart().drained().command(*consume).stdout.splitlines()) == sorted(envelopes(30, 100))


def test_topics_are_created_to_take_the_largest_record(new_gateway, kafka):
    gateway = new_gateway(partitions=5, **kafka.settings()).start()
    largest = envelope(plan={"noise": os.urandom((8 << 20) - 200).hex()})
    gateway.send([largest, b"bad"], expect=207)
    assert [each.value for each in kafka.messages(gateway.drained().topic)] == [largest]
    assert len(kafka.partitions(gateway.topic)) == 5
    assert [(each.key, each.value) for each in kafka.messages(gateway.dlq_topic)] == [("unknown", b"bad")]
    gateway.command("doctor")


def test_a_record_that_the_topic_refuses_is_a_dead_letter_and_its_fingerprint_goes_on_in_order(new_gateway, kafka):
    settings = kafka.settings()
    for topic in (settings["topic"], settings["dlq_topic"]):
        kafka.create_topic(topic, config={"max.message.bytes": "60000"})
    gateway = new_gateway(**settings).start()
    fitting = [envelope(1, {"n": n, "noise": os.urandom(1000).hex()}) for n in range(300)]
    too_large = envelope(1, {"noise": os.urandom(100_000).hex()})
    gateway.send([*fitting[:150], too_large, *fitting[150:]])
    assert [each.value for each in kafka.messages(gateway.drained().topic)] == fitting

    (letter,) = gateway.dead_letters()["items"]
    assert (letter["reason"], letter["plan_version"]) == ("broker_dispatch_failed", "v1")
    assert gateway.request("GET", f"dead-letters/{letter['id']}/payload").body == too_large
    (mirrored,) = kafka.messages(gateway.dlq_topic)
    assert (mirrored.value, mirrored.headers["forebay-record-id"]) == (b"", letter["id"])
    assert gateway.events("broker_dispatch_failed")[0]["payload_hash"]

    assert gateway.replay()["result_json"]["replayed"] == 1
    reopened = wait_for(lambda: gateway.dead_letters()["items"], "the refused copy to reopen its dead letter")
    assert [(each["id"], each["replay_attempts"]) for each in reopened] == [(letter["id"], 1)]


def test_a_topic_with_too_few_partitions_gets_nothing_until_it_is_mended(new_gateway, kafka):
    settings = kafka.settings()
    kafka.create_topic(settings["topic"], partitions=3, config={"cleanup.policy": "compact"})
    gateway = new_gateway(**settings).start()
    gateway.send(envelopes(50))
    wait_for(lambda: {"too_few_partitions", "topic_compacted"} <= gateway.problems().keys(), "the reports")
    assert "has 3 partitions" in gateway.command("doctor", expect=1).out
    assert kafka.messages(gateway.topic) == []
    kafka.add_partitions(gateway.topic, 16)
    assert values_by_partition(kafka.messages(gateway.drained().topic)) == by_partition(envelopes(50))
    assert "unused_partitions" in gateway.problems()


def test_a_deleted_topic_is_made_again(new_gateway, kafka):
    gateway = new_gateway(**kafka.settings()).start()
    gateway.send(envelopes(50))
    kafka.delete_topic(gateway.drained().topic)
    wait_for(lambda: len(gateway.events("topic_created")) == 3, "the topic")
    gateway.send(envelopes(50, 50))
    assert values_by_partition(kafka.messages(gateway.drained().topic)) == by_partition(envelopes(50, 50))


def test_a_clean_stop_under_load_repeats_nothing(new_gateway, kafka):
    gateway = new_gateway(**kafka.settings()).start()
    with Ledger(gateway, seed=3, pause=0.001) as ledger:
        for _ in range(4):
            time.sleep(0.6)
            gateway.restart()
    assert not ledger.audit(kafka.messages(gateway.drained().topic))


def test_each_window_is_exactly_one_kafka_batch(new_gateway, kafka):
    gateway = new_gateway(partitions=1, flush_interval_ms=0, **kafka.settings()).start()
    for _ in range(30):
        gateway.send(SAMPLES * 3)
    windows = gateway.drained().metrics()["ingest_flush_duration_seconds_count"]
    (segment,) = kafka.nodes[0].directory.glob(f"log/{gateway.topic}-0/*.log")
    log, at, batches = segment.read_bytes(), 0, 0
    while at < len(log):  # a batch starts with its offset (8 bytes) and the length of its rest (4)
        at, batches = at + 12 + int.from_bytes(log[at + 8 : at + 12], "big"), batches + 1
    assert batches == windows < 30 * len(SAMPLES) / 10


def test_the_breaker_opens_waits_trickles_and_closes_and_a_replay_backs_off(new_gateway):
    def state():
        return gateway.metrics()["pipeline_breaker_state"]

    with MockKafka({TOPIC: 12, DLQ_TOPIC: 1}) as mock:
        gateway = new_gateway(kafka_brokers=mock.brokers, breaker_healthy_s=2).start()
        gateway.send([envelope(plan=[])], expect=422)
        gateway.drained()
        mock.set_up(False)
        wait_for(lambda: state() == 2, "the breaker to open")
        gateway.send(envelopes(20_000))
        replay = gateway.post("dead-letters:replay", {"filter": {}, "set": {"plan_version": "v2"}}, expect=201)
        assert gateway.request("GET", "/readyz").status == 200
        (breach,) = [each for each in gateway.status()["breaches"] if each["name"] == "BreakerOpen"]
        assert "No Kafka broker answers" in breach["cause"] and "kafka_brokers" in breach["next_step"]

        mock.set_up(True)
        counts = []
        while (before := state()) != 0:
            counts.append((before, mock.count(TOPIC), state()))
        assert {count for _, count, after in counts if after == 2} == {0}
        trickle = sorted({count for _, count, after in counts if after == 1})
        assert len(trickle) > 2 and trickle[-1] < 6000
        assert gateway.job_end(replay)["result_json"]["replayed"] == 1
        waits = [each["message"] for each in gateway.get(f"ingest-jobs/{replay['id']}/events")["items"]][2:5]
        assert [each.split(":")[0] for each in waits] == ["Waiting 1 s", "Waiting 2 s", "Waiting 4 s"]
        assert [each["to"] for each in gateway.drained().events("breaker_state_changed")] == [
            "open",
            "half-open",
            "closed",
        ]
        assert mock.count(TOPIC) == 20_001


@pytest.mark.parametrize("error", [29, 45, 19, 32], ids=["forbidden", "fatal", "too few replicas", "timestamp"])
def test_an_error_that_is_not_the_records_fault_makes_no_dead_letter(new_gateway, error):
    with MockKafka({TOPIC: 12, DLQ_TOPIC: 1}) as mock:
        gateway = new_gateway(kafka_brokers=mock.brokers).start()
        mock.fail_next_produces(*[error] * 4)
        gateway.send([envelope(1, {"n": n}) for n in range(20)])
        assert gateway.drained().dead_letters()["total"] == 0 and mock.count(TOPIC) == 20


def test_a_late_dlq_topic_does_not_disturb_the_main_one(new_gateway):
    with MockKafka({TOPIC: 12}) as cluster:
        cluster.set_topic_error(DLQ_TOPIC, 3)  # unknown topic
        gateway = new_gateway(kafka_brokers=cluster.brokers).start()
        gateway.send([*envelopes(20), b"bad"], expect=207)
        wait_for(lambda: cluster.count(TOPIC) == 20, "the main topic's records")
        cluster.set_topic_error(DLQ_TOPIC, 0)
        assert gateway.drained().events("kafka_producer_restarted") == []
