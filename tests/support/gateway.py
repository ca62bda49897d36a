"""The real program, as a server and as commands."""

import base64
import collections
import http.client
import json
import os
import signal
import ssl
import subprocess
import threading
import urllib.parse
from pathlib import Path

from support.common import BINARY, end, free_port, wait_for
from support.envelopes import ndjson

Message = collections.namedtuple("Message", "partition offset key headers value")
TOPIC = "explain_plans_raw"
DLQ_TOPIC = "explain_plans_dlq"
ENDED = ("SUCCEEDED", "FAILED", "CANCELLED")


class Reply:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.body = response.read()

    @property
    def json(self):
        return json.loads(self.body)

    def __repr__(self):
        return f"<{self.status} {self.body[:400]!r}>"


def form(*parts):
    """A multipart body and its headers, from (name, content) pairs."""
    body = b""
    for name, content in parts:
        filename = '; filename="plans.ndjson"' if name == "file" else ""
        body += f'--edge\r\nContent-Disposition: form-data; name="{name}"{filename}\r\n\r\n'.encode()
        body += (content if isinstance(content, bytes) else content.encode()) + b"\r\n"
    return body + b"--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"}


class Gateway:
    """Settings are given by name, and reach the program through its environment."""

    def __init__(self, directory, environment=None, prefix=(), **settings):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.settings = {"config_dir": self.directory / "config", "data_dir": self.directory / "data", **settings}
        self.settings.setdefault("listen", f"127.0.0.1:{self.port}")
        self.extra_environment = environment or {}
        self.prefix = list(prefix)
        self.ca_file = None
        self.process = None
        self.log_path = self.directory / "gateway.log"
        self._local = threading.local()

    config_dir = property(lambda self: Path(self.settings["config_dir"]))
    data_dir = property(lambda self: Path(self.settings["data_dir"]))
    topic = property(lambda self: self.settings.get("topic", TOPIC))
    dlq_topic = property(lambda self: self.settings.get("dlq_topic", DLQ_TOPIC))
    url = property(lambda self: f"{'https' if self.ca_file else 'http'}://127.0.0.1:{self.port}")

    @property
    def token(self):
        return self.settings.get("operator_token") or (self.config_dir / "token").read_text().strip()

    def environment(self, **more):
        kept = ("PATH", "ASAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS")
        environment = {name: os.environ[name] for name in kept if name in os.environ}
        environment.update({f"FOREBAY_{k.upper()}": str(v) for k, v in self.settings.items() if v is not None})
        environment["TEST_INVARIANTS"] = "1"
        return {"HOME": str(self.directory), "LANG": "C.UTF-8", **environment, **self.extra_environment, **more}

    def spawn(self, *arguments, **options):
        options.setdefault("env", self.environment())
        return subprocess.Popen([str(word) for word in [*self.prefix, BINARY, *arguments]], **options)

    def start(self, **settings):
        self.settings.update(settings)
        with open(self.log_path, "ab") as log:
            self.process = self.spawn("--serve", stdout=log, stderr=log)
        wait_for(self._answers, "the gateway to start", interval=0.005)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log_path.read_text()
        try:
            return self.request("GET", "/healthz", token="", fresh=True).status == 200
        except (OSError, http.client.HTTPException):
            return False

    def stop(self):
        status = end(self.process, signal.SIGTERM, timeout=10)
        assert status == 0, self.log_path.read_text()[-6000:]

    def kill(self):
        died_alone = self.process.poll() not in (None, 0, -signal.SIGKILL)
        end(self.process)
        assert not died_alone, self.log_path.read_text()[-6000:]

    def restart(self, **settings):
        self.stop()
        return self.start(**settings)

    def crash(self, **settings):
        self.kill()
        return self.start(**settings)

    def command(self, *arguments, expect=0, stdin=b"", **environment):
        """Runs a command beside this gateway, and checks its exit status."""
        words = [str(word) for word in [BINARY, *arguments]]
        done = subprocess.run(words, input=stdin, capture_output=True, env=self.environment(**environment), timeout=200)
        done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        assert expect is None or done.returncode == expect, (done.returncode, done.out[-2000:], done.err[-4000:])
        return done

    def command_json(self, *arguments, **options):
        return json.loads(self.command(*arguments, "--json", **options).stdout)

    def connect(self, timeout=60):
        if not self.ca_file:
            return http.client.HTTPConnection("127.0.0.1", self.port, timeout=timeout)
        context = ssl.create_default_context(cafile=self.ca_file)
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=timeout, context=context)

    def request(self, method, path, body=None, headers=None, token=None, fresh=False, **query):
        path = path if path.startswith("/") else "/api/v1/" + path
        path += "?" + urllib.parse.urlencode(query) if query else ""
        token = self.token if token is None else token
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        if fresh or getattr(self._local, "process", None) is not self.process:
            self._local.process, self._local.connection = self.process, self.connect()
        try:
            self._local.connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            return Reply(self._local.connection.getresponse())
        except BaseException:
            self._local.connection.close()
            raise

    def call(self, method, path, body=None, expect=200, **options):
        reply = self.request(method, path, body, **options)
        assert reply.status == expect, reply
        return reply.json if reply.body else None

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def send(self, records, expect=202, **options):
        return self.post("plans", records if isinstance(records, bytes) else ndjson(records), expect=expect, **options)

    def upload(self, content, dataset="plans", expect=202, headers=None, token=None, **fields):
        body, form_headers = form(("file", content if isinstance(content, bytes) else ndjson(content)), *fields.items())
        headers = {**form_headers, **(headers or {})}
        return self.post(f"datasets/{dataset}/files:async", body, expect=expect, headers=headers, token=token)

    def new_token(self, role, **fields):
        return self.post("tokens", {"role": role, **fields}, expect=201)["token"]

    def status(self):
        return self.get("status", history_since_ms=2**53)

    def problems(self):
        return {problem["code"]: problem for problem in self.status()["problems"]}

    def metrics(self):
        lines = self.request("GET", "/metrics").body.decode().splitlines()
        return {line.rsplit(" ", 1)[0]: float(line.rsplit(" ", 1)[1]) for line in lines if not line.startswith("#")}

    def drained(self, timeout=60):
        def is_empty():
            status = self.status()
            letters = status["dead_letters"]
            return status["spool"]["records"] + letters["to_store"] + letters["to_mirror"] == 0

        wait_for(is_empty, "the spool to drain", timeout)
        return self

    def job_end(self, job, timeout=60):
        path = "ingest-jobs/" + (job.get("job_id") or job["id"])
        return wait_for(lambda: (found := self.get(path))["status"] in ENDED and found, "the job's end", timeout)

    def replay(self, **request):
        request = request if "ids" in request else {"filter": {}, **request}
        return self.job_end(self.post("dead-letters:replay", request, expect=201))

    def dead_letters(self, **query):
        return self.get("dead-letters", **{"limit": 200, **query})

    def messages(self, topic=None):
        """All of a topic, through the API, once the spool is empty."""
        self.drained()
        found = []
        path = "topics/" + (topic or self.topic)
        for partition in self.get(path)["partitions"]:
            index, offset = partition["partition"], partition["first_offset"]
            while offset < partition["end_offset"]:
                page = self.get(f"{path}/partitions/{index}/records", offset=offset, limit=1000)
                for item in page["items"]:
                    value = base64.b64decode(item["value_base64"])
                    found.append(Message(index, item["offset"], item["key"], item["headers"], value))
                offset = page["next_offset"]
        return found

    def values(self, topic=None):
        return sorted(message.value for message in self.messages(topic))

    def events(self, name):
        lines = [json.loads(line) for line in self.log_path.read_text().splitlines() if line.startswith("{")]
        return [line for line in lines if line["event"] == name]
