import json
import contextlib
import os
import resource
import subprocess

import pytest

from support.common import Unavailable, corpus
from support.gateway import Gateway
from support.kafka import Kafka
from support.postgres import Postgres
from support.receiver import Receiver


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    """A missing service skips its tests, loudly; in CI it fails them."""
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(Unavailable) and not os.environ.get("CI"):
        report.outcome, report.longrepr = "skipped", (report.location[0], 0, f"NOT TESTED: {call.excinfo.value}")


@pytest.fixture(scope="session", autouse=True)
def many_sockets():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 20_000), most))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(shared_postgres):
    return shared_postgres.start()


@pytest.fixture
def new_gateway(tmp_path):
    """Makes gateways that are not yet started, and ends them afterwards."""
    made = []

    def make(**settings):
        made.append(Gateway(tmp_path / f"gateway-{len(made)}", **settings))
        return made[-1]

    yield make
    with contextlib.ExitStack() as endings:
        for gateway in made:
            if gateway.process:
                endings.callback(gateway.kill)


@pytest.fixture
def new_disk(tmp_path):
    """Mounts a disk of so many MiB."""
    directory = tmp_path / "disk"

    def mount(mebibytes):
        directory.mkdir()
        command = ["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m", "tmpfs", directory]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("NOT TESTED: a really full disk needs the right to mount one")
        return directory

    yield mount
    if directory.is_mount():
        subprocess.run(["umount", "-l", directory], check=True)


@pytest.fixture
def gateway(new_gateway):
    return new_gateway().start()


@pytest.fixture
def fleet(postgres, new_gateway, tmp_path):
    """The settings that the gateways of one fleet share."""
    key = tmp_path / "fleet.key"
    new_gateway().command("key", "create", key)
    return {"database_url": postgres.new_database(), "key_file": key}


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request):
    return request.getfixturevalue("fleet") if request.param == "postgresql" else {}


@pytest.fixture(params=["embedded", "kafka"])
def either_broker(request):
    return request.getfixturevalue("kafka").settings() if request.param == "kafka" else {}


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def corpus_file():
    return lambda name: corpus(name) or pytest.skip(
        "NOT TESTED: there is no corpus; see TEST_DATA_DIR in CONTRIBUTING.md"
    )


@pytest.fixture
def wrap(new_gateway):
    def dry_run(content, *options, expect=0):
        done = new_gateway().command("send", "--dry-run", "-", *options, stdin=content, expect=expect)
        # Numbers are kept as their text, so that a rewritten one would differ.
        done.envelopes = [json.loads(line, parse_float=str) for line in done.stdout.split(b"\n")[:-1]]
        done.plans = [each["raw_explain_output"] for each in done.envelopes]
        done.hashes = [each["query_hash"] for each in done.envelopes]
        return done

    return dry_run
