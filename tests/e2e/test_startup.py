import json
import signal
import socket
import sqlite3
import subprocess
import time

import pytest

from support.certificates import Authority
from support.common import end, free_port, wait_for
from support.envelopes import envelopes


def snapshot(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def refusal(gateway, *flags, expect=1, **environment):
    return gateway.command("--serve", *flags, expect=expect, **environment).err


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_the_first_start_prints_a_curl_line_that_works(new_gateway, tmp_path, tls):
    gateway = new_gateway()
    if tls:
        authority = Authority(tmp_path)
        gateway.ca_file = authority.certificate
        gateway.settings["tls_cert"], gateway.settings["tls_key"] = authority.issue()
    gateway.start()
    line = wait_for(lambda: [line for line in gateway.log_path.read_text().splitlines() if line.startswith("curl ")])[0]
    assert gateway.token not in line
    assert json.loads(subprocess.run(line, shell=True, capture_output=True).stdout)["accepted"] == 1


def test_flags_win_over_the_environment_which_wins_over_the_file(new_gateway):
    gateway = new_gateway(queue_capacity=2, topic="from-environment", environment={"FOREBAY_TYPO": "1"})
    gateway.config_dir.mkdir()
    text = 'queue_capacity = 1\r\ntopic = "from-file"\r\n\r\ndlq_topic = "from-file"\r\nspool_max_bytes = "2 MiB"'
    (gateway.config_dir / "forebay.toml").write_text(text, encoding="utf-16")
    with open(gateway.log_path, "wb") as log:
        gateway.process = gateway.spawn("--serve", "--queue-capacity", "3", stdout=log, stderr=log)
    wait_for(gateway._answers)
    status = gateway.status()
    assert status["intake"]["queue_capacity"] == 3 and status["spool"]["max_bytes"] == 2 << 20
    assert (status["broker"]["topic"], status["broker"]["dlq_topic"]) == ("from-environment", "from-file")
    assert "FOREBAY_TYPO" in gateway.events("unknown_variable")[0]["message"]


@pytest.mark.parametrize(
    "flags, named",
    [
        (["--partitions", "0"], "partitions"),
        (["--no-such-setting", "1"], "no-such-setting"),
        (["--spool-max-bytes", "1000"], "spool_max_bytes"),
        (["--listen", "0.0.0.0:1"], "behind_tls_proxy"),
        (["--kafka-brokers", "127.0.0.1:port"], "kafka_brokers"),
        (["--kafka-brokers", ","], "kafka_brokers"),
        (["--kafka-option", "acks=1"], "acks"),
        (["--kafka-option", "test.mock.num.brokers=1"], "be lost"),
        (["--kafka-option", "no.such.option=1"], "no.such.option"),
        (["--kafka-option", "sasl.password=hunter2"], "FOREBAY_KAFKA_OPTION"),
        (["--operator-token", "hunter2hunter2hunter2"], "FOREBAY_OPERATOR_TOKEN"),
        (["--database-url", "postgresql://u:hunter2@127.0.0.1/d"], "FOREBAY_DATABASE_URL"),
        (["--default-callback-url", "ftp://127.0.0.1/"], "default_callback_url"),
    ],
)
def test_an_impossible_setting_stops_start_up_with_its_name(new_gateway, flags, named):
    gateway = new_gateway()
    message = refusal(gateway, *flags, expect=2)
    assert named in message and "hunter2" not in message and not gateway.data_dir.exists()


def test_a_fault_in_the_file_is_named_with_its_line(new_gateway):
    gateway = new_gateway()
    gateway.config_dir.mkdir()
    for text, named in [("partitions = 3\npartition = 4", 'line 2: "partition"'), ("topic = “x”", "line 1")]:
        (gateway.config_dir / "forebay.toml").write_text(text)
        assert named in refusal(gateway, expect=2)


def test_a_wrong_or_missing_key_touches_nothing(gateway):
    gateway.send(envelopes(3))
    gateway.drained().stop()
    before, key = snapshot(gateway.data_dir), gateway.config_dir / "key"
    kept = key.rename(gateway.directory / "kept")
    assert "is missing" in refusal(gateway) and not key.exists()
    gateway.command("key", "create", key)
    assert "put the right key in place" in refusal(gateway)
    assert "exists already" in gateway.command("key", "create", key, expect=1).err
    assert snapshot(gateway.data_dir) == before
    kept.replace(key)
    assert len(gateway.start().values()) == 3


def test_a_port_or_directory_in_use_is_named(gateway, new_gateway):
    assert "in use by another Forebay" in refusal(gateway, "--listen", "127.0.0.1:0")
    assert f"port {gateway.port}" in refusal(new_gateway(listen=f"127.0.0.1:{gateway.port}"))
    gateway.send(envelopes(1))


def test_a_lost_or_added_setting_cannot_divert_records(new_gateway):
    gateway = new_gateway(kafka_brokers=f"127.0.0.1:{free_port()}").start()
    gateway.send(envelopes(3))
    assert gateway.request("GET", "/readyz").status == 200
    gateway.stop()
    assert "forebay drain" in refusal(gateway, "--database-url", f"postgresql://127.0.0.1:{free_port()}/d")
    assert "`embedded`" in refusal(gateway, FOREBAY_KAFKA_BROKERS="")
    assert len(gateway.start(kafka_brokers="embedded").values()) == 3


@pytest.mark.parametrize("name", ["spool.db", "topics.db", "store.db"])
def test_a_newer_format_is_refused_untouched(gateway, name):
    gateway.stop()
    with sqlite3.connect(gateway.data_dir / name) as database:
        database.execute("UPDATE forebay_format SET version = 999")
    database.close()
    before = (gateway.data_dir / name).read_bytes()
    assert "newer Forebay" in refusal(gateway)
    assert (gateway.data_dir / name).read_bytes() == before


def test_without_a_display_it_names_serve(new_gateway):
    assert "--serve" in new_gateway().command(expect=1).err
    assert "needs PostgreSQL" in new_gateway().command("worker", "callback", expect=1).err


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_though_the_broker_hangs(new_gateway, how):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        gateway = new_gateway(kafka_brokers=f"127.0.0.1:{silent.getsockname()[1]}").start()
        gateway.send(envelopes(10))
        time.sleep(0.3)
        assert end(gateway.process, how, timeout=10) == 0 and gateway.events("gateway_stopped")
    assert len(gateway.start(kafka_brokers="embedded").values()) == 10


def test_the_demo_fills_every_list_and_leaves_nothing(new_gateway):
    gateway = new_gateway(listen=None, kafka_brokers="127.0.0.1:1")
    scratch = gateway.directory / "tmp"
    scratch.mkdir()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "env": gateway.environment(TMPDIR=str(scratch))}
    gateway.process = gateway.spawn("--serve", "--demo", **options)
    exports = "".join(next(line.decode() for line in gateway.process.stdout if b"export" in line) for _ in range(2))

    def ask(command):
        script = f"{exports}{gateway.process.args[0]} {command} --json"
        return json.loads(subprocess.run(["sh", "-c", script], capture_output=True, env=gateway.environment()).stdout)

    for command in ("dlq list", "jobs list", "callbacks list"):
        wait_for(lambda: ask(command)["total"] >= 3, command)
    assert ask("status")["broker"]["kind"] == "embedded"
    gateway.stop()
    assert list(scratch.iterdir()) == []


def test_a_fault_in_this_machines_settings_does_not_keep_a_command_from_another_gateway(gateway, new_gateway):
    client = new_gateway()
    client.config_dir.mkdir()
    (client.config_dir / "forebay.toml").write_text("nonsense")
    assert "Healthy" in client.command("status", "--url", gateway.url, FOREBAY_TOKEN=gateway.token).out


def test_a_server_that_is_no_gateway_is_not_taken_for_one(new_gateway, receiver):
    done = new_gateway().command("drain", "--url", receiver.url(), FOREBAY_TOKEN="any", expect=1)
    assert "not as a gateway would" in done.err


def test_a_damaged_copy_of_the_tokens_is_made_anew_from_the_store(gateway):
    token = gateway.new_token("ingest")
    gateway.stop()
    (gateway.data_dir / "shared.json").write_text('{"tok')
    gateway.start().send(envelopes(1), token=token)


@pytest.mark.parametrize("locale", ["C", "xx_XX.UTF-8"])
def test_a_locale_without_utf8_changes_nothing_and_goes_unmentioned(gateway, tmp_path, locale):
    (path := tmp_path / "données.ndjson").write_bytes(envelopes(1)[0])
    done = gateway.command("send", path, LANG=locale)
    assert (done.err, done.out) == ("", "1 plan found: 1 accepted, 0 rejected.\n")
