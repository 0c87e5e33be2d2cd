"""The first converge, beside what --check --diff said it would do."""

from tests.integration.outputs import diffs, recap, succeeded


def test_check_mode_predicts_the_run(fleet):
    before = [(host.fingerprint(), host.state) for host in fleet]
    predicted = succeeded(fleet.play("converge", "--check", "--diff"))
    assert [(host.fingerprint(), host.state) for host in fleet] == before

    applied = succeeded(fleet.play("converge", "--diff"))
    assert (diffs(applied), recap(applied)) == (diffs(predicted), recap(predicted))
    assert all(recap(applied).values())
    assert "+port 15 address: 10.41.0.41" in applied.stdout
    assert (fleet.report["verdict"], fleet.report["findings"]) == ("pass", [])
    written = "".join(f"+{line}\n" for line in fleet["a2-02"].read("/etc/hccn.conf").splitlines())
    assert written in predicted.stdout
