"""Paths, waiting, and processes that the tests start and end themselves."""

import contextlib
import fcntl
import lzma
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TEST_BINARY", ROOT / "build" / "forebay"))
FIXTURES = ROOT / "tests" / "fixtures"
# Test data that is too large for the repository, or not ours: a corpus of plans, and JSON Schema's test suite.
EXTRA_DATA = Path(os.environ.get("TEST_DATA_DIR", ROOT.parent / "shared"))
SANITIZED = "TEST_SANITIZED" in os.environ


class Unavailable(Exception):
    """A service that the tests need cannot be had on this machine."""


def corpus(name):
    """The lines of a corpus file, or None where there is no corpus."""
    path = EXTRA_DATA / "corpus" / f"{name}.ndjson.xz"
    return lzma.decompress(path.read_bytes()).split(b"\n")[:-1] if path.exists() else None


@contextlib.contextmanager
def cache_directory():
    """For what is fetched once. It is locked against other test processes."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "forebay"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield cache


def wait_for(condition, what="a condition", timeout=30, interval=0.03):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout * (3 if SANITIZED else 1)
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(interval)
    return value


def free_port():
    """From below the ephemeral range, so that no outgoing connection takes it while its server restarts.

    All test processes count on from one file, so that none takes the port of another's server that is stopped.
    """
    with open(Path(tempfile.gettempdir()) / f"forebay-test-port-{os.geteuid()}", "a+") as counter:
        fcntl.flock(counter, fcntl.LOCK_EX)
        counter.seek(0)
        port = int(counter.read() or 20000)
        while True:
            port = 20000 + (port - 19999) % 12000
            with socket.socket() as trial, contextlib.suppress(OSError):
                trial.bind(("127.0.0.1", port))
                break
        counter.truncate(0)
        counter.write(str(port))
    return port


def is_listening(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


def end(process, how=signal.SIGKILL, timeout=30):
    """Returns its exit status."""
    if process.poll() is None:
        process.send_signal(how)
        process.send_signal(signal.SIGCONT)
    return process.wait(timeout)


def peak_memory_mib(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, **options).stdout


def conda_programs(*packages):
    """From conda-forge. Not in the user's cache, which the user postgres could not enter."""
    prefix = Path(tempfile.gettempdir()) / f"forebay-{packages[0].replace('=', '-')}-{os.geteuid()}"
    with cache_directory():
        if not (prefix / "complete").exists():
            if not shutil.which("micromamba"):
                raise Unavailable(f"{packages[0]} needs micromamba")
            shutil.rmtree(prefix, ignore_errors=True)
            run("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *packages)
            (prefix / "complete").touch()
    return prefix / "bin"
