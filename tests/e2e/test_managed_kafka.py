"""Kafka as others have set it up."""

import os
import sys
import time

import pytest

from support.common import ROOT, free_port, run, wait_for
from support.envelopes import by_partition, envelope, envelopes, values_by_partition
from support.gateway import DLQ_TOPIC, TOPIC
from support.kafka import Kafka, jars
from support.mock_kafka import MockKafka
from support.soak import AUTHORIZER, Ledger

# An unsigned JWT, which Kafka's built-in validator takes, good for 6 s.
TOKEN_PROGRAM = """
import base64, json, sys, time
part = lambda value: base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")
now = int(time.time())
token = part({"alg": "none"}) + "." + part({"sub": "forebay", "iat": now, "exp": now + 6}) + "."
print(token, file=open(sys.argv[1], "a"))
print(token)
"""


def test_oauthbearer_goes_on_across_expiries(new_gateway, tmp_path):
    port, issued, program = free_port(), tmp_path / "issued", tmp_path / "get token.py"
    module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
    login = f'{module} required unsecuredLoginStringClaim_sub="b";'
    broker = {
        "listeners": f",SASL_PLAINTEXT://127.0.0.1:{port}",
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config": login,
        "connections.max.reauth.ms": 60_000,  # so that a connection ends with its token
    }
    with Kafka(tmp_path, settings=broker) as kafka:
        options = "security.protocol=sasl_plaintext,sasl.mechanism=OAUTHBEARER"
        gateway = new_gateway(kafka_brokers=f"127.0.0.1:{port}", kafka_option=options, breaker_healthy_s=1).start()
        assert "kafka_token_command" in wait_for(lambda: gateway.problems().get("broker_unreachable"))["remedy"]
        gateway.restart(kafka_token_command=f'{sys.executable} "{program}" {issued}')
        with Ledger(gateway, seed=1, pause=0.1) as ledger:
            assert "No such file" in wait_for(lambda: gateway.problems().get("token_command_failing"))["what"]
            program.write_text(TOKEN_PROGRAM)
            wait_for(lambda: not gateway.problems())
            time.sleep(14)
        assert not ledger.audit(kafka.messages(gateway.drained().topic))
        gateway.command("doctor")
    tokens = issued.read_text().split()
    assert len(set(tokens)) >= 3 and not any(token in gateway.log_path.read_text() for token in tokens)


@pytest.mark.parametrize(
    "command, cause",
    [
        ("sleep 100", "did not end"),
        ("yes", "far more"),
        ("echo $HOME; x", "neither a token"),
        ("no-such-program", "cannot be started"),
    ],
)
def test_a_token_command_that_fails_is_named(new_gateway, command, cause):
    gateway = new_gateway(kafka_brokers=f"127.0.0.1:{free_port()}", kafka_token_command=command).start()
    gateway.send([envelope()])
    assert cause in gateway.command("doctor", expect=1).out
    assert cause in wait_for(lambda: gateway.problems().get("token_command_failing"))["what"]
    assert gateway.status()["spool"]["records"] == 1
    gateway.stop()


def test_topics_are_made_with_what_a_policy_allows(new_gateway, tmp_path):
    run("javac", "-proc:none", "-cp", jars(), "-d", tmp_path, ROOT / "tests" / "support" / "SizeCapPolicy.java")
    with Kafka(tmp_path, settings={"create.topic.policy.class.name": "SizeCapPolicy"}) as kafka:
        gateway = new_gateway(kafka_brokers=kafka.brokers, dlq_topic="plain").start()
        large = envelope(plan={"noise": os.urandom(3 << 20).hex()})
        gateway.send([large, b"bad"], expect=207)
        assert (gateway.values(), gateway.values("plain")) == ([large], [b"bad"])
        assert "warning  kafka" not in gateway.restart().command("doctor").out and not gateway.problems()
        gateway.restart(topic="banned")
        assert "Ask the platform team" in wait_for(lambda: gateway.problems().get("topic_missing"))["what"]


def test_a_limit_that_could_be_raised_is_a_problem_until_it_is_declared(new_gateway, kafka):
    settings = kafka.settings()
    kafka.create_topic(settings["topic"], config={"max.message.bytes": 100_000})
    gateway = new_gateway(**settings).start()
    assert "message.max.bytes=100000" in wait_for(lambda: gateway.problems().get("topic_limit_low"))["remedy"]
    gateway.restart(kafka_option="message.max.bytes=100000")
    fitting = [envelope(1, {"n": n, "noise": os.urandom(1000).hex()}) for n in range(300)]
    gateway.send([*fitting[:150], envelope(1, {"text": "a" * 100_000}), *fitting[150:]])
    assert [each.value for each in gateway.messages()] == fitting
    (letter,) = gateway.dead_letters()["items"]
    assert "kafka_option message.max.bytes" in letter["detail"] and not gateway.problems()


@pytest.mark.parametrize("error", [76, 43], ids=["compression type", "message format"])
def test_a_codec_that_is_refused_gives_way_to_another(new_gateway, error):
    with MockKafka({TOPIC: 12, DLQ_TOPIC: 1}) as mock:
        gateway = new_gateway(kafka_brokers=mock.brokers).start()
        mock.fail_next_produces(error, error)
        gateway.send([envelope(1, {"n": n}) for n in range(20)])
        assert gateway.drained().dead_letters()["total"] == 0 and mock.count(TOPIC) == 20
    assert [each["error"].split()[-1] for each in gateway.events("kafka_producer_restarted")] == ["zstd", "lz4"]


def test_missing_rights_are_named_and_delivery_goes_on(new_gateway, tmp_path):
    with Kafka(tmp_path, settings=AUTHORIZER) as kafka:
        gateway = new_gateway(kafka_brokers=kafka.brokers, flush_interval_ms=0).start()
        everything = ["--topic", TOPIC, "--group", "explain-ingestors"]
        kafka.acl("--add", *everything, "--allow-principal", "User:ANONYMOUS", "--operation", "All")
        denial = ["--topic", TOPIC, "--deny-principal", "User:ANONYMOUS", "--operation", "Read"]
        kafka.acl("--add", *denial)
        kafka.acl("--add", "--group", "explain-ingestors", "--deny-principal", "User:ANONYMOUS", "--operation", "All")
        assert "Describe on the group" in wait_for(lambda: gateway.problems().get("group_forbidden"))["remedy"]
        advice = gateway.command("doctor").out
        assert "Read on the topic" in advice and "Describe on the group" in advice
        with Ledger(gateway, seed=2, pause=0.001) as ledger:
            for _ in range(10):
                time.sleep(1)
                if gateway.events("duplicates_possible"):
                    break
                gateway.crash(consumer_group="")
        assert gateway.drained().metrics()['pipeline_tail_reads_total{outcome="unreadable"}'] > 0
        assert not gateway.problems()
        kafka.acl("--remove", *denial)
        ledger.audit(kafka.messages(TOPIC))


def test_a_frozen_broker_does_not_open_the_breaker(new_gateway, tmp_path):
    def others_flow():
        return not any(each["backlog"] for each in gateway.status()["partitions"][1:])

    with Kafka(tmp_path, nodes=3) as kafka:
        kafka.create_topic(TOPIC, assignment=[[3]] + [[1], [2]] * 5 + [[1]])
        kafka.create_topic(DLQ_TOPIC, partitions=1, assignment=[[1]])
        # It is the only one that the gateway is told of, so that is where its probes go.
        gateway = new_gateway(kafka_brokers=f"127.0.0.1:{kafka.nodes[2].port}").start()
        gateway.send(envelopes(100))
        gateway.drained()
        kafka.nodes[2].pause()
        for first in range(100, 1300, 100):
            gateway.send(envelopes(100, first))
            wait_for(others_flow, "the other eleven", timeout=10)
            time.sleep(0.8)
        assert gateway.events("breaker_state_changed") == []
        kafka.nodes[2].resume()
        assert values_by_partition(kafka.messages(gateway.drained().topic)) == by_partition(envelopes(1300))


def test_dead_letters_need_no_mirror(new_gateway, either_broker):
    gateway = new_gateway(**{**either_broker, "dlq_topic": ""}).start()
    gateway.send([envelope(), b"bad"], expect=207)
    assert gateway.values() == [envelope()] and gateway.dead_letters()["total"] == 1
    assert gateway.request("GET", f"topics/{DLQ_TOPIC}").status == 404 and not gateway.problems()
    assert len(gateway.events("topic_created")) == len(either_broker) // 3
    gateway.command("doctor"), gateway.command("drain", expect=1)


def test_the_embedded_brokers_unread_records_follow_a_move_to_kafka(new_gateway, kafka):
    settings = kafka.settings()
    gateway = new_gateway(**{**settings, "kafka_brokers": None}).start()
    gateway.send(envelopes(100))
    gateway.drained().command("consume", "--group", "reader", "--limit", 40)
    noisy = [envelope(n % 7, {"noise": os.urandom(2000).hex()}) for n in range(3000)]
    gateway.send([*noisy, b"bad"], expect=207, headers={"X-Tenant-Id": "acme"})
    offsets = gateway.get(f"topics/{gateway.topic}/groups/reader")["offsets"]
    unread = [each for each in gateway.messages() if each.offset >= offsets.get(str(each.partition), 0)]
    gateway.command("dlq", "discard", "--all", "--yes")
    assert "in use" in gateway.command("embedded", "forward", expect=1).err

    assert "3,060 unread records" in gateway.restart(**settings).problems()["stranded_records"]["what"]
    assert "embedded forward" in gateway.command("drain", expect=1).out
    forwarding = gateway.spawn("embedded", "forward")
    wait_for(lambda: gateway.metrics()["pipeline_validation_success_total"], interval=0)
    gateway.crash(), forwarding.wait()
    gateway.command("embedded", "forward"), gateway.command("drain")

    def essence(messages):
        ordered = sorted(messages, key=lambda each: each[:2])
        return [
            (each.partition, each.headers["forebay-record-id"], each.headers["tenant_id"], each.value)
            for each in ordered
        ]

    assert essence(kafka.messages(gateway.topic)) == essence(unread) and not gateway.restart().problems()


def test_they_can_be_discarded_instead(new_gateway, kafka):
    gateway = new_gateway().start()
    gateway.send(envelopes(100))
    gateway.drained().restart(**kafka.settings()).command("embedded", "discard", expect=1)
    assert gateway.command_json("embedded", "discard", "--yes") == {"records": 100, "remaining": 0}
    assert gateway.get("audit")["items"][0]["action"] == "discard_embedded"
    assert "stranded_records" not in gateway.problems() and gateway.status()["spool"]["records"] == 0
