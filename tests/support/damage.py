"""Damages a gateway's files at random, and checks that each record is still there or is counted as lost.

As a module it runs many cases: python3 -m support.damage CASES [FIRST_SEED]
"""

import collections
import contextlib
import random
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor

from support.common import free_port, wait_for
from support.envelopes import SAMPLES, envelope, hash_of
from support.gateway import Gateway

PAGE = 8192


def flip_bit(path, chance, at=None):
    content = bytearray(path.read_bytes())
    # Much of a page is unused, so a byte that is not zero is likelier to matter.
    tries = [chance.randrange(len(content)) for _ in range(20)] if at is None else [at]
    content[next((each for each in tries if content[each]), tries[0])] ^= 1 << chance.randrange(8)
    path.write_bytes(content)


def zero_page(path, chance, number=None):
    size = path.stat().st_size
    start = PAGE * (chance.randrange((size + PAGE - 1) // PAGE) if number is None else number)
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(bytes(min(PAGE, size - start)))


def cut(path, chance):
    size = path.stat().st_size
    with open(path, "r+b") as file:
        file.truncate(chance.choice([0, size // 2, max(0, size - PAGE), chance.randrange(size)]))


def remove(path, _chance):
    path.unlink()


class Case:
    """A gateway with records in each of its files: on the embedded topic, in the spool, in the store, in an upload."""

    def __init__(self, gateway, seed):
        self.gateway, self.chance, self.serial = gateway, random.Random(seed), 0
        self.accepted, self.rejected, self.discarded, self.uploaded = [], [], [], []

    def records(self, count, version="v1"):
        def one():
            self.serial += 1
            noise = self.chance.randbytes(self.chance.choice([4, 4, 200, 200, 6000])).hex()
            plan = {"serial": self.serial, "noise": noise, "text": self.chance.choice(SAMPLES)[:300].hex()}
            return envelope(self.chance.randrange(30), plan, plan_version=version)

        return [one() for _ in range(count)]

    def send(self, requests):
        for _ in range(requests):
            good, bad = self.records(self.chance.randint(1, 25)), self.records(self.chance.randrange(3), "v9")
            key = {"Idempotency-Key": str(self.serial)} if self.chance.random() < 0.5 else {}
            self.gateway.send(good + bad, expect=207 if bad else 202, token=self.token, headers=key)
            self.accepted += good
            self.rejected += bad

    def fill(self, killed):
        gateway = self.gateway.start(flush_interval_ms=10, kafka_brokers="embedded")
        self.token = gateway.new_token("ingest")
        self.discarded = self.records(3, "v8")
        gateway.send(self.discarded, expect=422)
        gateway.drained().post("dead-letters:discard", {"filter": {}})
        self.send(self.chance.randint(3, 15))
        gateway.drained()
        (gateway.kill if killed else gateway.stop)()

        gateway.start(kafka_brokers=f"127.0.0.1:{free_port()}")
        self.send(self.chance.randint(3, 20))
        self.uploaded = self.records(20)
        self.job = gateway.upload(self.uploaded)
        if self.chance.random() < 0.7:
            wait_for(lambda: gateway.get("ingest-jobs/" + self.job["job_id"])["result_json"], "the upload's records")
        (gateway.kill if killed else gateway.stop)()

    def damage(self):
        """Returns what it did."""
        files = sorted(
            (path for path in self.gateway.data_dir.rglob("*") if path.is_file() and path.stat().st_size),
            key=lambda path: (path.parent.name, path.name),
        )
        weights = [8 if path.name.endswith((".db", "-wal")) else 1 for path in files]
        (path,), how = self.chance.choices(files, weights), self.chance.choice([flip_bit, zero_page, cut, remove])
        how(path, self.chance)
        return "an upload" if path.parent.name == "uploads" else path.name, how.__name__

    def payloads(self):
        """Of the dead letters that can be read, by state."""
        found, gateway = collections.defaultdict(set), self.gateway
        for offset in range(0, gateway.dead_letters(state="all")["total"], 200):
            for item in gateway.dead_letters(state="all", offset=offset)["items"]:
                reply = gateway.request("GET", f"dead-letters/{item['id']}/payload")
                assert reply.status == 200 or reply.json["code"] == "payload_damaged", reply
                if reply.status == 200:
                    found[item["state"]].add(reply.body)
        return found

    def audit(self):
        """Returns how many records are missing, and how many are counted."""
        gateway = self.gateway
        status = gateway.status()
        assert status["jobs"]["pending"] + status["jobs"]["running"] == 0
        messages, payloads = gateway.messages(), self.payloads()
        delivered = [message.value for message in messages]
        assert set(delivered) <= {*self.accepted, *self.uploaded}, "a record was altered, or a rejected one was sent"
        assert set().union(*payloads.values()) <= {*self.rejected, *self.discarded}, "a dead letter was altered"
        assert all(message.partition == int(hash_of(message.value), 16) % 12 for message in messages)
        arrival = {record: place for place, record in reversed(list(enumerate(delivered)))}
        for fingerprint in {hash_of(record) for record in self.accepted}:
            places = [arrival[each] for each in self.accepted if each in arrival and hash_of(each) == fingerprint]
            assert places == sorted(places), "records are out of order"

        reports = gateway.get("damage")["items"]
        wanted = self.accepted + ([] if any(each["lost_uploads"] for each in reports) else self.uploaded)
        missing = len(set(wanted) - set(delivered)) + len(set(self.rejected) - payloads["open"])
        counted = sum(each["lost_records"] for each in reports)
        assert missing <= counted, f"{missing} are missing, and {counted} counted: {reports}"
        assert gateway.status()["damage"]["lost_records_total"] == counted
        return missing, counted

    def settled_audit(self):
        """The store is checked in the background, so a loss may take a moment to be counted."""

        def passes():
            with contextlib.suppress(AssertionError):
                return self.audit()

        with contextlib.suppress(AssertionError):
            return wait_for(passes, timeout=15, interval=0.2)
        return self.audit()

    def run(self):
        killed = self.chance.random() < 0.5
        self.fill(killed)
        what = self.damage()
        gateway = self.gateway.start(kafka_brokers="embedded")
        self.settled_audit()

        before = len(self.accepted), len(self.rejected)
        self.send(3)
        missing, counted = self.settled_audit()
        assert set(self.accepted[before[0] :]) <= set(gateway.values()), "new records do not flow"
        assert set(self.rejected[before[1] :]) <= self.payloads()["open"], "new dead letters do not flow"
        if counted:
            assert "Healthy" not in gateway.command("status").out
            gateway.command("doctor", expect=1)
            assert gateway.restart().status()["damage"]["lost_records_total"] >= counted
        return (*what, "killed" if killed else "stopped", missing, counted)


def run_alone(seed):
    with tempfile.TemporaryDirectory() as directory:
        gateway = Gateway(directory)
        try:
            return Case(gateway, seed).run()
        except Exception:
            print(f"seed {seed}: {traceback.format_exc()[-1500:]}{gateway.log_path.read_text()[-1500:]}", flush=True)
        finally:
            with contextlib.suppress(AssertionError):
                gateway.kill()


def main(cases, first_seed=1):
    with ProcessPoolExecutor(3) as pool:
        results = list(pool.map(run_alone, range(first_seed, first_seed + cases)))
    print("| File | Cases | With a loss | Records missing | Counted as lost |\n|---|---|---|---|---|")
    for name in sorted({each[0] for each in results if each}):
        own = [each for each in results if each and each[0] == name]
        losses, missing, counted = sum(each[3] > 0 for each in own), *(sum(each[n] for each in own) for n in (3, 4))
        print(f"| {name} | {len(own)} | {losses} | {missing} | {counted} |")
    print(f"{cases - results.count(None)} passed, {results.count(None)} failed")
    return None in results


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
