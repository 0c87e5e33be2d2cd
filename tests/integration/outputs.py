"""Reads what ansible-playbook prints."""

import re


def recap(result, column="changed"):
    return {
        host: int(count)
        for host, count in re.findall(rf"^(\S+) +: ok=.*?\b{column}=(\d+)", result.stdout, re.MULTILINE)
    }


def diffs(result):
    """Every diff of a run. Hosts finish in any order."""
    return sorted(re.findall(r"^--- before.*?\n\n", result.stdout, re.MULTILINE | re.DOTALL))


def failed(result, *texts):
    assert result.returncode == 2, result.stdout
    assert [text for text in texts if text not in result.stdout] == [], result.stdout
    return result


def states(fleet):
    """Of the last roll."""
    return {name: host["state"] for name, host in fleet.saved("rollout-report")["hosts"].items()}


def succeeded(result):
    assert result.returncode == 0, result.stdout
    assert "WARNING" not in result.stdout, result.stdout
    return result
