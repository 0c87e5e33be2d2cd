"""Commands to paste, made from this run's own command line. They show no value that may be a secret."""

from __future__ import annotations

import getopt
import json
import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from .._ansible.command_line import typed_arguments, variables_in
from . import settings

_OURS = frozenset(("npufleet_hosts", *settings.options(settings.ALL_ROLES)))
_SHORT = "bCDJKkvc:e:f:i:l:M:T:t:u:"
_LONG = """
    become become-method= become-user= ask-become-pass become-password-file= become-pass-file= ask-pass user= timeout=
    connection= connection-password-file= conn-pass-file= private-key= key-file= ssh-common-args= ssh-extra-args=
    sftp-extra-args= scp-extra-args= vault-id= ask-vault-password ask-vault-pass vault-password-file= vault-pass-file=
    inventory= inventory-file= extra-vars= forks= module-path= check diff limit= tags= skip-tags= start-at-task= step
    flush-cache force-handlers verbose
""".split()  # noqa: SIM905
_EXTRA = ("-e", "--extra-vars")
_MODES = ("-C", "--check", "-D", "--diff")
_NARROWING = ("-l", "--limit", "-t", "--tags", "--skip-tags", "--start-at-task", "--step")
# They make a run see less, or ask for something once.
_FOR_ONE_RUN = re.compile(
    r"npufleet_hosts|probe_(health|source)|gate_(rules|skip_rules|snapshots|codes|log|close(_reason)?)|node_labels_forget"
    r"|repair_(hosts|chips|reason|reset_breaker)|burn_in_(hosts|(required_)?tests|seconds|duration)"
    r"|rollout_(take_over|digest)|diagnose_\w+"
)
_CONNECTION = re.compile(
    r"ansible_(ssh_)?(user|port|connection|timeout|private_key_file|python_interpreter|become_(user|method))"
)
# A URL with a login or a query, or a key of a map.
_SECRET = re.compile(r'(?i)://[^\s"]*[@?]|(pass(word|wd)?|secret|token|key|credential)s?":')
_PLAIN_SSH = re.compile(r"(?i)(\s*(-[FJiplo]\s*(?!\w*(command|env))[\w@:,./~%=-]+|-[46ACq])(?!\S))*\s*")


class Invocation(NamedTuple):
    options: Sequence[tuple[str, str]] = ()
    playbooks: Sequence[str] = ()

    @property
    def is_check(self) -> bool:
        return any(flag in ("-C", "--check") for flag, __ in self.options)

    def for_real(self, *playbooks: str) -> Invocation:
        """Returns the same invocation without --check and --diff, and with other playbooks if any are given."""
        return Invocation([option for option in self.options if option[0] not in _MODES], playbooks or self.playbooks)

    def text(self) -> tuple[str, list[str]]:
        """Returns the command, and the names of the options and variables that it leaves out as possible secrets."""
        words, withheld = ["ansible-playbook"], []
        for flag, value in self.options:
            if flag in _EXTRA and not value.startswith("@"):
                given = variables_in(value)
                words += (word for name in given if _may_show(name, given[name]) for word in _extra(name, given[name]))
                withheld += [name for name in given if not _may_show(name, given[name])]
            elif _SECRET.search(value) or (flag.endswith("-args") and not _PLAIN_SSH.fullmatch(value)):
                withheld.append(flag)
            elif flag.endswith("-args"):
                words.append(f"{flag}={value}")
            else:
                words += [flag, value] if f"{flag[1:]}:" in _SHORT or f"{flag[2:]}=" in _LONG else [flag]
        return shlex.join([*words, *self.playbooks]), withheld


def is_under_tower() -> bool:
    return "AWX_ISOLATED_DATA_DIR" in os.environ


def this_run() -> Invocation:
    """Returns this run's invocation. It is empty unless that is a command line of ansible-playbook that we can read."""
    try:
        typed, playbooks = getopt.gnu_getopt(typed_arguments(), _SHORT, _LONG)
    except getopt.GetoptError:
        return Invocation()
    options = [(flag, value.removeprefix("=")) for flag, value in typed]
    if is_under_tower():
        # A job's inventory, keys and files of variables end with it.
        given = [pair for flag, value in options if flag in _EXTRA for pair in variables_in(value).items()]
        options = [option for option in options if option[0] in ("-b", "--become", *_MODES, *_NARROWING)]
        options += (_extra(name, value) for name, value in given if name in _OURS and _may_show(name, value))
    return Invocation(options, playbooks)


def command(playbook: str, **variables: str) -> str:
    """Returns the command for one of our playbooks on the whole inventory, with this run's access and settings."""
    options = []
    for flag, value in this_run().for_real().options:
        given = variables_in(value) if flag in _EXTRA else {}
        kept = [name for name in given if name not in variables and not _FOR_ONE_RUN.fullmatch(name)]
        if len(kept) < len(given):
            options += [_extra(name, given[name]) for name in kept if _may_show(name, given[name])]
        elif flag not in _NARROWING:
            options.append((flag, value))
    added = [word for name, value in variables.items() for word in _extra(name, value)]
    return Invocation(options, [f"npufleet.ascend.{playbook}", *added]).text()[0]


def _may_show(name: str, value: object) -> bool:
    try:
        text = json.dumps(value)
    except TypeError:
        # Such as a value from Ansible's vault.
        return False
    is_known = name in _OURS or _CONNECTION.fullmatch(name) or str(value).lower() in ("true", "false", "yes", "no")
    return bool(is_known) and not _SECRET.search(text)


def _extra(name: str, value: object) -> tuple[str, str]:
    is_plain = isinstance(value, str) and re.fullmatch(r"[\w@%+:,./*!&~-]*", value)
    return "-e", f"{name}={value}" if is_plain else json.dumps({name: value})
