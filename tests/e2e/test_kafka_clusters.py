"""Tests that need a cluster of their own."""

import signal

from support.certificates import Authority
from support.common import free_port, run, wait_for
from support.envelopes import by_partition, envelopes, values_by_partition
from support.kafka import Kafka
from support.soak import AUTHORIZER


def test_a_leaderless_partition_holds_up_only_itself(new_gateway, tmp_path):
    with Kafka(tmp_path, nodes=3) as kafka:
        settings = kafka.settings()
        kafka.create_topic(settings["topic"], assignment=[[3]] + [[1], [2]] * 5 + [[1]])
        gateway = new_gateway(**settings).start()
        gateway.send(envelopes(500))
        gateway.drained()
        assert len(kafka.partitions(gateway.dlq_topic)[0]["replicas"]) == 3
        kafka.nodes[2].kill()
        for first in range(500, 30_500, 10_000):
            gateway.send(envelopes(10_000, first))
            wait_for(
                lambda: not any(each["backlog"] for each in gateway.status()["partitions"][1:]), "the other eleven"
            )
        assert "partition 0" in wait_for(lambda: gateway.problems().get("partition_leaderless"))["what"]
        status = gateway.status()
        assert (status["partitions"][0]["leader"], status["broker"]["breaker"]) == (None, "closed")
        assert status["partitions"][0]["backlog"] == len(by_partition(envelopes(30_000, 500))[0])
        kafka.start()
        assert values_by_partition(kafka.messages(gateway.drained().topic)) == by_partition(envelopes(30_500))


def test_too_few_replicas_in_sync_is_named(new_gateway, tmp_path):
    with Kafka(tmp_path, nodes=2) as kafka:
        settings = kafka.settings()
        kafka.create_topic(settings["topic"], assignment=[[1, 2]] * 12, config={"min.insync.replicas": 2})
        kafka.create_topic(settings["dlq_topic"], partitions=1, assignment=[[1]])
        gateway = new_gateway(**settings).start()
        gateway.send(envelopes(50))
        gateway.drained()
        kafka.nodes[1].kill(signal.SIGTERM)
        gateway.send(envelopes(50, 50))
        assert "min.insync.replicas" in wait_for(lambda: gateway.problems().get("too_few_replicas"), timeout=10)["what"]
        assert "min.insync.replicas" in gateway.command("doctor", expect=1).out
        assert gateway.problems().keys() <= {"too_few_replicas", "topic_limit_low"}
        kafka.start()
        assert values_by_partition(kafka.messages(gateway.drained().topic)) == by_partition(envelopes(100))


def test_sasl_over_tls(new_gateway, tmp_path):
    authority, port = Authority(tmp_path), free_port()
    certificate, key = authority.issue()
    (tmp_path / "broker.pem").write_bytes(run("openssl", "pkey", "-in", key) + certificate.read_bytes())
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_forebay="right,password";'
    broker = {
        "listeners": f",SASL_SSL://127.0.0.1:{port}",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": tmp_path / "broker.pem",
    }
    options = (
        f"security.protocol=sasl_ssl,ssl.ca.location={authority.certificate},sasl.mechanism=PLAIN,sasl.username=forebay"
    )
    with Kafka(tmp_path, settings=broker):
        gateway = new_gateway(kafka_brokers=f"127.0.0.1:{port}", kafka_option=options + ",sasl.password=wrong").start()
        gateway.send(envelopes(20))
        wait_for(lambda: "SASL" in gateway.problems().get("broker_unreachable", {}).get("what", ""), "the cause")
        gateway.restart(kafka_option=options + ",sasl.password=right,password")
        assert values_by_partition(gateway.messages()) == by_partition(envelopes(20))
        assert "right,password" not in gateway.log_path.read_text()


def test_a_topic_that_is_hidden_from_the_start_is_reported_and_waited_for(new_gateway, tmp_path):
    with Kafka(tmp_path, settings=AUTHORIZER) as kafka:
        settings = kafka.settings()
        kafka.create_topic(settings["topic"])
        rule = ["--topic", settings["topic"], "--deny-principal", "User:ANONYMOUS", "--operation", "Describe"]
        kafka.acl("--add", *rule)
        gateway = new_gateway(**settings).start()
        gateway.send(envelopes(50))
        wait_for(lambda: "topic_forbidden" in gateway.problems(), "the report")
        kafka.acl("--remove", *rule)
        assert values_by_partition(gateway.messages()) == by_partition(envelopes(50))
        assert gateway.dead_letters()["total"] == 0
