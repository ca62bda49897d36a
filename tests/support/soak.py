"""Looks for a loss: a ledger of what was acknowledged, held against what kcat reads from Kafka, under seeded faults.

Run as a module, it is `./dev soak`.
"""

import argparse
import collections
import contextlib
import http.client
import json
import os
import random
import resource
import signal
import socket
import tempfile
import threading
import time
from pathlib import Path

from support.common import ROOT, free_port, wait_for
from support.envelopes import envelope, ndjson
from support.gateway import Gateway
from support.kafka import Kafka

FINGERPRINTS_PER_AGENT = 9
AUTHORIZER = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}


class Ledger:
    """Agents that each own some fingerprints, number their records, and retry a request until it is answered."""

    def __init__(self, gateway, seed, agents=4, pause=0.01, first_agent=0):
        self.gateway, self.pause, self.seed = gateway, pause, seed
        self.token, self.first_agent = gateway.token, first_agent
        self.acknowledged = [[] for _ in range(agents)]
        self.errors = []
        self.stopping = threading.Event()
        self.threads = [threading.Thread(target=self._run, args=(agent,), daemon=True) for agent in range(agents)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        for thread in self.threads:
            thread.join(60)

    def count(self):
        return sum(map(len, self.acknowledged))

    def _run(self, agent):
        chance = random.Random(f"{self.seed}/{agent}")
        mine = self.acknowledged[agent]
        while not self.stopping.wait(self.pause):
            batch = [
                envelope(
                    (self.first_agent + agent) * FINGERPRINTS_PER_AGENT + chance.randrange(FINGERPRINTS_PER_AGENT),
                    {
                        "agent": self.first_agent + agent,
                        "serial": len(mine) + i,
                        "text": chance.randbytes(chance.randrange(200)).hex(),
                    },
                )
                for i in range(chance.choice([1, 1, 5, 40]))
            ]
            if not self._deliver(batch, f"{agent}-{len(mine)}"):
                return
            mine += batch

    def _deliver(self, batch, key):
        while True:
            try:
                reply = self.gateway.request("POST", "plans", ndjson(batch), {"Idempotency-Key": key}, self.token)
                if reply.status == 202:
                    return True
                if reply.status not in (429, 503):
                    self.errors.append(reply)
                    return False
            except (OSError, http.client.HTTPException):
                pass
            time.sleep(0.02)

    def audit(self, messages):
        """Asserts that nothing is lost, altered, misplaced or out of order. Returns the duplicates, by record id."""
        assert not self.errors, self.errors
        first_ids, duplicates, last_serial = {}, collections.Counter(), {}
        for message in sorted(messages, key=lambda each: (each.partition, each.offset)):
            record_id = message.headers["forebay-record-id"]
            assert message.partition == int(message.key, 16) % 12
            if message.value in first_ids:
                assert first_ids[message.value] == record_id, "a duplicate has another record id"
                duplicates[record_id] += 1
                continue
            first_ids[message.value] = record_id
            serial = json.loads(message.value)["raw_explain_output"]["serial"]
            assert serial > last_serial.get(message.key, -1), f"{record_id} is out of order"
            last_serial[message.key] = serial
        expected = {record for mine in self.acknowledged for record in mine}
        assert expected, "nothing was acknowledged"
        assert not expected - first_ids.keys(), f"{len(expected - first_ids.keys())} records are lost"
        assert not first_ids.keys() - expected, "the topic holds what was never sent"
        assert len(set(first_ids.values())) == len(first_ids), "two records share an id"
        return duplicates


class Cutter:
    """A TCP relay whose connections can be cut."""

    def __init__(self, port, target):
        self.target, self.sockets = target, []
        self.listener = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                try:
                    server = socket.create_connection(("127.0.0.1", self.target))
                except OSError:
                    client.close()
                    continue
                self.sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    @staticmethod
    def _copy(source, sink):
        with contextlib.suppress(OSError), source:
            while data := source.recv(1 << 16):
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        sockets, self.sockets = self.sockets, []
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


class RelayedKafka(Kafka):
    """Three nodes, which clients reach through relays."""

    def __init__(self, directory):
        super().__init__(directory, nodes=3, settings=AUTHORIZER)
        self.cutters = []
        for node in self.nodes:
            inner, outer = free_port(), free_port()
            text = node.config.read_text().replace("PLAINTEXT:PLAINTEXT", "PLAINTEXT:PLAINTEXT,RELAYED:PLAINTEXT")
            text = text.replace("advertised.listeners=", f"advertised.listeners=RELAYED://127.0.0.1:{outer},")
            node.config.write_text(text.replace("\nlisteners=", f"\nlisteners=RELAYED://127.0.0.1:{inner},"))
            self.cutters.append(Cutter(outer, inner))
        self.relayed = ",".join(f"127.0.0.1:{cutter.listener.getsockname()[1]}" for cutter in self.cutters)


class Faults:
    """Each does its harm, holds it for a while, and mends it."""

    def __init__(self, kafka, gateway, chance):
        self.kafka, self.gateway, self.chance = kafka, gateway, chance

    def _hold(self, most=1.0):
        time.sleep(self.chance.uniform(0.1, most))

    def gateway_killed(self):
        self.gateway.crash()

    def gateway_restarted(self):
        self.gateway.restart()

    def connections_cut(self):
        for _ in range(5):
            self.chance.choice(self.kafka.cutters).cut()
            self._hold(0.15)

    def disk_full(self):
        # To the gateway a limit on file sizes is a full disk, and it takes no mount to make.
        _, hard = resource.prlimit(self.gateway.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.gateway.process.pid, resource.RLIMIT_FSIZE, (self.chance.randrange(1 << 20), hard))
        self._hold()
        resource.prlimit(self.gateway.process.pid, resource.RLIMIT_FSIZE, (hard, hard))

    def broker_paused(self):
        node = self.chance.choice(self.kafka.nodes[1:])
        node.pause()
        self._hold(5)
        node.resume()

    def cluster_paused(self):
        for node in self.kafka.nodes:
            node.pause()
        self._hold(8)
        for node in self.kafka.nodes:
            node.resume()

    def one_node_killed(self):
        self.chance.choice(self.kafka.nodes[1:]).kill()
        self._hold(4)
        self.kafka.start()

    def one_node_restarted(self):
        self.chance.choice(self.kafka.nodes[1:]).kill(signal.SIGTERM)
        self.kafka.start()

    def cluster_killed(self):
        self.kafka.kill()
        self.kafka.start()

    def topic_forbidden(self):
        rule = ["--topic", self.gateway.topic, "--deny-principal", "User:ANONYMOUS", "--operation", "Write"]
        self.kafka.acl("--add", *rule)
        self._hold()
        self.kafka.acl("--remove", *rule)

    def topic_missing(self):
        # Deleting the topic would destroy the evidence, so the gateway is pointed at one that it may not create.
        topic = self.gateway.topic
        self.gateway.restart(topic="absent")
        self._hold()
        self.gateway.restart(topic=topic)

    WEIGHTS = {
        "gateway_killed": 25,
        "connections_cut": 25,
        "disk_full": 15,
        "gateway_restarted": 8,
        "broker_paused": 8,
        "topic_missing": 6,
        "topic_forbidden": 3,
        "one_node_killed": 4,
        "one_node_restarted": 2,
        "cluster_paused": 3,
        "cluster_killed": 1,
    }


def soak(directory, count, seed, report=lambda line: None):
    """Each kind of fault once, and then as chance has it. Returns the records checked and the duplicates."""
    chance = random.Random(seed)
    names = list(Faults.WEIGHTS)
    names += chance.choices(names, Faults.WEIGHTS.values(), k=max(0, count - len(names)))
    chance.shuffle(names)
    with RelayedKafka(directory) as kafka:
        kafka.acl("--add", "--cluster", "--topic", "*", "--allow-principal", "User:ANONYMOUS", "--operation", "All")
        kafka.acl(
            "--add", "--cluster", "--topic", "absent", "--deny-principal", "User:ANONYMOUS", "--operation", "Create"
        )
        settings = {**kafka.settings(), "kafka_brokers": kafka.relayed, "breaker_healthy_s": 1, "flush_interval_ms": 20}
        gateway = Gateway(directory / "gateway", **settings).start()
        try:
            faults = Faults(kafka, gateway, chance)
            with Ledger(gateway, seed, pause=0.03) as ledger:
                for number, name in enumerate(names, 1):
                    # Each fault is to hit a pipeline that is moving.
                    before = gateway.metrics()["ingest_flush_duration_seconds_count"]
                    wait_for(
                        lambda: gateway.metrics()["ingest_flush_duration_seconds_count"] > before + 3, "delivery", 180
                    )
                    getattr(faults, name)()
                    report(f"{number}/{len(names)} {name}; {ledger.count()} acknowledged")
            gateway.drained(300)
            assert gateway.dead_letters()["total"] == 0, "an outage made a dead letter"
            return ledger.count(), ledger.audit(kafka.messages(gateway.topic)), collections.Counter(names)
        finally:
            gateway.kill()


def kill_rounds(directory, count, seed, report=lambda line: None):
    """Two gateways on one topic, which refuses a record in each round. Returns what soak() does."""
    chance, tally, refused = random.Random(seed), collections.Counter(), 0
    with Kafka(directory, nodes=3) as kafka, contextlib.ExitStack() as endings:
        settings = {**kafka.settings(), "breaker_healthy_s": 1, "flush_interval_ms": 5}
        kafka.create_topic(
            settings["topic"], replicas=3, config={"max.message.bytes": 60_000, "min.insync.replicas": 2}
        )
        gateways = [Gateway(directory / name, **settings).start() for name in "ab"]
        for gateway in gateways:
            endings.callback(gateway.kill)
        ledgers = [Ledger(each, f"{seed}/{n}", agents=2, first_agent=2 * n) for n, each in enumerate(gateways)]
        with ledgers[0], ledgers[1]:
            for number in range(1, count + 1):
                gateway = chance.choice(gateways)
                wait_for(lambda: gateway.metrics()["ingest_flush_duration_seconds_count"] > 60, "delivery", 180)
                tally["records skipped"] += int(gateway.metrics()["pipeline_duplicates_avoided_total"])
                gateway.send([envelope(chance.randrange(36), {"noise": chance.randbytes(100_000).hex()})])
                gateway.send([b"bad"], expect=422)
                refused += 2
                frozen = chance.choice(kafka.nodes[1:]) if number % 3 == 0 else None
                if frozen:
                    frozen.pause()
                time.sleep(chance.uniform(0, 0.3 if frozen else 0.03))
                gateway.crash()
                if frozen:
                    time.sleep(chance.uniform(0, 5))
                    frozen.resume()
                tally["kills with a broker frozen" if frozen else "plain kills"] += 1
                report(f"{number}/{count}; {sum(ledger.count() for ledger in ledgers)} acknowledged")
        letters = sum(gateway.drained(300).dead_letters()["total"] for gateway in gateways)
        mirrored = collections.Counter(
            each.headers["forebay-record-id"] for each in kafka.messages(settings["dlq_topic"])
        )
        assert letters == len(mirrored) == refused
        duplicates, messages = mirrored - collections.Counter(set(mirrored)), kafka.messages(settings["topic"])
        for ledger, other in (ledgers, ledgers[::-1]):
            theirs = {record for records in other.acknowledged for record in records}
            duplicates += ledger.audit([each for each in messages if each.value not in theirs])
        return sum(ledger.count() for ledger in ledgers), duplicates, tally


def main():
    parser = argparse.ArgumentParser(prog="./dev soak")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--kills", type=int, help="instead, so many rounds of kill -9 beside a second gateway")
    parser.add_argument("--seed", type=int, default=int.from_bytes(os.urandom(3), "big"))
    options = parser.parse_args()
    print("Seed:", options.seed, flush=True)
    trial, rounds = (kill_rounds, options.kills) if options.kills else (soak, options.faults)
    with tempfile.TemporaryDirectory(dir=ROOT / "build", prefix="soak-") as directory:
        count, duplicates, faults = trial(Path(directory), rounds, options.seed, lambda line: print(line, flush=True))
    for record_id, extra in duplicates.items():
        print(f"duplicate: {record_id}, {extra} more")
    print(f"Faults: {dict(faults)}")
    print(f"{count} records: none lost, none out of order, {sum(duplicates.values())} duplicates with their first id.")


if __name__ == "__main__":
    main()
