"""Envelopes for tests."""

import hashlib
import json

from support.common import ROOT

SAMPLES = (ROOT / "resources" / "samples" / "plans.ndjson").read_bytes().split(b"\n")[:-1]


def fingerprint(number):
    return hashlib.md5(str(number).encode()).hexdigest()


def envelope(number=0, plan=None, **fields):
    """A valid one, unless `fields` spoil it; a field that is None is left out."""
    document = {
        "query_hash": fingerprint(number),
        "execution_timestamp": "2026-03-01T10:00:00Z",
        "plan_version": "v1",
        "raw_explain_output": {"Plan": {"Node Type": "Seq Scan", "n": number}} if plan is None else plan,
        **fields,
    }
    return json.dumps({k: v for k, v in document.items() if v is not None}, separators=(",", ":")).encode()


def envelopes(count, start=0, **fields):
    return [envelope(number, **fields) for number in range(start, start + count)]


def ndjson(records):
    return b"\n".join(records) + b"\n"


def hash_of(record):
    return record.split(b'"query_hash":"', 1)[1].split(b'"', 1)[0].decode()


def by_partition(records, partitions=12):
    """What each partition must hold, in order."""
    expected = {}
    for record in records:
        expected.setdefault(int(hash_of(record), 16) % partitions, []).append(record)
    return expected


def values_by_partition(messages):
    found = {}
    for message in messages:
        found.setdefault(message.partition, []).append(message.value)
    return found


def schema_for(version, **properties):
    """The built-in v1 schema under another version's name."""
    schema = json.loads((ROOT / "schemas" / "envelope" / "v1.json").read_text())
    schema["properties"].update({"plan_version": {"const": version}, **properties})
    return json.dumps(schema).encode()
