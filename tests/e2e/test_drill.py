from tests.support.deployment import deployed

TOML = "".join(
    f'[channels.{name}]\nprovider = "sandbox"\nconcurrency = 2\n'
    for name in ("email", "sms", "push")
)


def test_the_drill_passes(tmp_path):
    with deployed(tmp_path, TOML) as stack:
        result = stack.ask("drill")
        assert (result["passed"], result["jobs"], result["twice"]) == (True, 100, 0)
        assert result["dead_lettered"] > result["expired"] > 0
        assert {r["reason"] for r in stack.lines("ledger", "--state", "sent")} == {"sandbox"}
        assert not any(c["dlq_depth"] for c in stack.ask("status")["channels"].values())
