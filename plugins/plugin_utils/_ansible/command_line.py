"""The command line of this run, through the private parts of Ansible that parse it."""

from __future__ import annotations

import os
import sys
from functools import cache

from ansible import context
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.splitter import parse_kv

from ...module_utils._facts.typed import Untyped


def typed_arguments() -> list[str]:
    """Returns the arguments of ansible-playbook. Under any other program there are none."""
    return sys.argv[1:] if "listtasks" in context.CLIARGS else []


def values_of(option: str) -> tuple[str, ...]:
    return tuple(context.CLIARGS.get(option) or ())


@cache
def extra_layers() -> list[Untyped]:
    """Returns the variables of each -e, also those that a later one replaces."""
    return [variables_in(text) for text in values_of("extra_vars") if text]


def variables_in(text: str) -> Untyped:
    """Returns the variables in the argument of one -e. An encrypted file and a pipe give none."""
    try:
        if text.startswith("@"):
            found = DataLoader().load_from_file(text[1:]) if os.path.isfile(text[1:]) else {}
        else:
            found = DataLoader().load(text) if text.startswith("{") else parse_kv(text)
    except AnsibleError:
        return {}
    return {str(name): value for name, value in (found or {}).items()}
