import pytest

from support.envelopes import envelope


def test_options_may_stand_anywhere_and_files_may_have_any_name(gateway, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("status", "-x", "[a,b]", "++"):
        (tmp_path / name).write_bytes(envelope())
    for words in (
        ["send", "status"],
        ["send", "[a,b]"],
        ["send", "++"],
        ["send", "--behind-tls-proxy", "status"],
        ["--retry-for=1", "send", "--", "-x"],
    ):
        assert '"accepted":1' in gateway.command("--json", *words).out
    # Neither an empty value nor a switch takes the next word for its value.
    assert gateway.command_json("dlq", "list", "--detail=", "--limit", "7")["limit"] == 7
    for value in ("", "--", "--x=", "[a,b]"):
        assert gateway.command_json("dlq", "list", "--search", value, "--limit", "7")["limit"] == 7
    assert gateway.command_json("--behind-tls-proxy", "token", "list")["total"] == 0


@pytest.mark.parametrize(
    "words, message",
    [
        (["plans"], "There is no command named plans."),
        (["agent", "token", "revoke"], "There is no command named agent."),
        (["token", "agent", "revoke"], "There is no command named agent."),
        (["dlq", "list", "--until", "0000-01-01T00:00:00Z"], "--until must be an RFC 3339 time"),
        (["dlq", "discard", "--since", "", "--yes"], "--since is empty."),
        (["dlq", "drop"], "`forebay dlq` needs a subcommand: list,"),
        (["status", "--verbose=1"], "Unknown option 'verbose'."),
        (["status", "--follow"], "Unknown option 'follow'. `forebay status --help`"),
        (["status", "now"], "Usage: forebay status"),
        (["dlq", "list", "--limit"], "Missing value after '--limit'."),
        (["dlq", "list", "--limit", "-1"], "--limit must be a whole number, 1 or more."),
        (["dlq", "purge", "--all", "--yes=false"], "Unexpected value after '--yes'."),
        (["dlq", "discard", "--reason", "", "--yes"], "--reason is empty."),
        (["jobs", "list", "--status", "done"], "--status must be PENDING, RUNNING, SUCCEEDED, FAILED or CANCELLED."),
    ],
)
def test_wrong_usage_says_what_is_wrong(new_gateway, words, message):
    assert message in new_gateway().command(*words, expect=2).err


def test_advice_ends_in_the_command_for_its_action(gateway):
    (gateway.config_dir / "schemas").mkdir(exist_ok=True)
    (gateway.config_dir / "schemas" / "v4.json").write_text("{")
    gateway.get("schemas")
    (problem,) = gateway.get("status")["problems"]
    assert problem["action"] == "review_schemas" and "`" not in problem["remedy"]
    assert problem["remedy"] + " See `forebay schema list`." in gateway.command("status").out
