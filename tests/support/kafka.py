"""Apache Kafka in KRaft mode, on loopback. Run as a module, it is `./dev kafka`."""

import hashlib
import json
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

from support.common import ROOT, Unavailable, cache_directory, end, free_port, run, wait_for
from support.gateway import Message

POM = Path(__file__).with_name("kafka-jars.xml")
CLUSTER_ID = "Zm9yZWJheS10ZXN0cy0wMQ"
JAVA = ["java", "-Xmx640m", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true", "-Dlog4j2.level=WARN"]
QUICK_START = ["-XX:TieredStopAtLevel=1", "-Xshare:auto"]


def jars():
    """Fetched once, into the user's cache."""
    with cache_directory() as cache:
        directory = cache / ("kafka-" + hashlib.sha256(POM.read_bytes()).hexdigest()[:12])
        if not (shutil.which("java") and shutil.which("kcat") and (directory.exists() or shutil.which("mvn"))):
            raise Unavailable("Kafka needs java, mvn and kcat")
        if not directory.exists():
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
            partial = directory.with_suffix(".partial")
            command = ["mvn", "-q", "-B", "-f", POM, goal, "-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
            fetched = subprocess.run(command, capture_output=True, text=True)
            if fetched.returncode != 0:
                raise Unavailable("Maven could not fetch Kafka: " + fetched.stdout[-500:])
            partial.rename(directory)
    return f"{directory}/*"


class Node:
    def __init__(self, directory, number, port, controller_port, settings, java_options):
        self.directory = directory / f"node-{number}"
        self.directory.mkdir(parents=True, exist_ok=True)
        self.number, self.port, self.process = number, port, None
        self.java = [*JAVA, *java_options, "-cp", f"{jars()}:{directory}"]
        # Only the first node is a controller, so that any other can be stopped without a vote.
        controller = f",CONTROLLER://127.0.0.1:{controller_port}" if number == 1 else ""
        extra_listener = settings.get("listeners", "")
        properties = {
            "process.roles": "broker,controller" if number == 1 else "broker",
            "node.id": number,
            "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
            "SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT",
            "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}{extra_listener}",
            "log.dirs": self.directory / "log",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 3000,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "log.index.size.max.bytes": 1 << 20,
            **settings,
            "listeners": f"PLAINTEXT://127.0.0.1:{port}{controller}{extra_listener}",
        }
        self.config = self.directory / "server.properties"
        self.config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))

    def start(self):
        if not (self.directory / "log").exists():
            run(*self.java, "kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", self.config)
        with open(self.directory / "kafka.log", "ab") as log:
            self.process = subprocess.Popen([*self.java, "kafka.Kafka", self.config], stdout=log, stderr=log)

    def wait_until_up(self):
        def answers():
            assert self.process.poll() is None, (self.directory / "kafka.log").read_text()[-3000:]
            listing = subprocess.run(
                ["kcat", "-L", "-J", "-m", "1", "-b", f"127.0.0.1:{self.port}"], capture_output=True
            )
            return listing.returncode == 0 and self.number in [b["id"] for b in json.loads(listing.stdout)["brokers"]]

        wait_for(answers, "Kafka to start", timeout=120, interval=0.2)

    def kill(self, how=signal.SIGKILL):
        if self.process:
            end(self.process, how, timeout=60)

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)


class Kafka:
    def __init__(self, directory, nodes=1, port=None, settings=None, java_options=QUICK_START):
        controller_port = free_port()
        self.nodes = [
            Node(Path(directory), n + 1, port or free_port(), controller_port, settings or {}, java_options)
            for n in range(nodes)
        ]
        self.brokers = ",".join(f"127.0.0.1:{node.port}" for node in self.nodes)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def start(self):
        stopped = [node for node in self.nodes if not node.process or node.process.poll() is not None]
        for node in stopped:
            node.start()
        for node in stopped:
            node.wait_until_up()
        return self

    def kill(self):
        for node in self.nodes:
            node.kill()

    def settings(self):
        """For a gateway, with topics that no other has."""
        name = "t" + uuid.uuid4().hex[:10]
        return {"kafka_brokers": self.brokers, "topic": name, "dlq_topic": name + "-dlq"}

    def _admin(self, call):
        from confluent_kafka.admin import AdminClient

        client = AdminClient({"bootstrap.servers": self.brokers, "log_level": 0})
        return [future.result(60) for future in call(client).values()]

    def create_topic(self, name, partitions=12, replicas=1, config=None, assignment=None):
        from confluent_kafka.admin import NewTopic

        layout = {"replica_assignment": assignment} if assignment else {"replication_factor": replicas}
        self._admin(lambda client: client.create_topics([NewTopic(name, partitions, config=config or {}, **layout)]))
        wait_for(lambda: [p for p in self.partitions(name) if p["leader"] >= 0], "the topic")

    def delete_topic(self, name):
        self._admin(lambda client: client.delete_topics([name]))

    def add_partitions(self, name, total):
        from confluent_kafka.admin import NewPartitions

        self._admin(lambda client: client.create_partitions([NewPartitions(name, total)]))

    def tool(self, main_class, *arguments):
        return run(*self.nodes[0].java, main_class, *arguments).decode()

    def acl(self, *arguments):
        self.tool("org.apache.kafka.tools.AclCommand", "--bootstrap-server", self.brokers, "--force", *arguments)

    def partitions(self, topic):
        return json.loads(run("kcat", "-L", "-J", "-m", "20", "-b", self.brokers, "-t", topic))["topics"][0][
            "partitions"
        ]

    def messages(self, topic, partition=None):
        """All of a topic, as kcat reads it."""
        only = [] if partition is None else ["-p", partition]
        command = ["kcat", "-C", "-e", "-q", "-b", self.brokers, "-t", topic, *only, "-X", "fetch.wait.max.ms=20"]
        output = run(*command, "-f", r"%p %o %S %k %h\n%s", timeout=600)
        found, at = [], 0
        while at < len(output):
            line_end = output.index(b"\n", at)
            index, offset, size, key, headers = output[at:line_end].decode().split(" ", 4)
            at = line_end + 1 + max(int(size), 0)
            pairs = dict(header.partition("=")[::2] for header in headers.split(","))
            found.append(Message(int(index), int(offset), key, pairs, output[line_end + 1 : at]))
        return found


def main():
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 9092
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Kafka(ROOT / "build" / f"kafka-{port}", port=port) as kafka:
        print(
            f"Kafka is up, with its data in build/kafka-{port}. Try: ./dev run --kafka-brokers {kafka.brokers}",
            flush=True,
        )
        try:
            kafka.nodes[0].process.wait()
        except KeyboardInterrupt:
            kafka.nodes[0].kill(signal.SIGTERM)


if __name__ == "__main__":
    main()
