"""Runs our own playbooks and task files within the test's process, through the real actions, steps and modules.

It is many times quicker than a playbook, and can stop a run after any module. It knows only the keywords that our
task files use, and fails on an undefined variable. What Ansible itself must show belongs in tests/integration.
"""

import fnmatch
import gc
import importlib
import shutil
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from jinja2 import ChainableUndefined, StrictUndefined
from jinja2.nativetypes import NativeEnvironment

from plugins.action import _fleet, _host
from plugins.filter import _tagging
from plugins.module_utils._host import wiring
from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._ansible.actions import UnreachableError, run_folder
from plugins.plugin_utils._fleet.host import plain
from plugins.plugin_utils._steps.ending import VERDICT

ROLES = Path(__file__).parents[1] / "roles"
PLAYBOOKS = ROLES.with_name("playbooks")
_OMIT = "omit this option"


class _Undefined(StrictUndefined):
    __getattr__ = __getitem__ = ChainableUndefined.__getattr__


_JINJA = NativeEnvironment(undefined=_Undefined)
_JINJA.filters["bool"] = bool
_JINJA.filters["npufleet.ascend._tagging"] = _tagging.FilterModule().filters()["_tagging"]
_JINJA.tests.update(truthy=bool, falsy=lambda value: not value, skipped=lambda result: "skipped" in result)


@cache
def _template(text):
    return _JINJA.from_string(text)


@cache
def _loaded(path):
    return yaml.safe_load(path.read_text())


def _templated(value, variables):
    if isinstance(value, dict):
        found = {key: _templated(own, variables) for key, own in value.items()}
        return {key: own for key, own in found.items() if own != _OMIT}
    if not (isinstance(value, str) and "{{" in value):
        return value
    result = _template(value).render(variables)
    return str(result) if isinstance(result, _Undefined) else result


def run_module(name, arguments, check_mode=False):
    """Returns the result of one of our modules, or raises its refusal."""
    with mock.patch.object(wiring, "run") as run:
        importlib.import_module(f"plugins.modules.{name}").main()
    options, work = run.call_args.args
    checked = ArgumentSpecValidator({**wiring.ROOT_OPTIONS, **options}).validate(plain(arguments))
    assert checked.error_messages == []
    return plain(
        {"changed": False, **work(SimpleNamespace(params=checked.validated_parameters, check_mode=check_mode))}
    )


class _Adapter:
    """In place of the parts of an action that need Ansible."""

    arguments = is_check = extra_variables = None
    wants_diff = True
    inventory_files = ()

    def __init__(self, sequence, arguments, target, scope):
        self.sequence, self.arguments, self.target, self.scope = sequence, arguments, target, scope
        self.is_check, self.extra_variables = sequence.is_check, frozenset(sequence.extra)

    def start(self, task_vars):
        self.variables = task_vars

    def templated(self, value):
        return _templated(value, self.variables)

    def raw_variables(self, host):
        return self.sequence.variables_of(host)

    def is_declared(self, name):
        return name in self.variables

    def is_role_default(self, name):
        return False

    def declarations(self, name):
        return ()

    @contextmanager
    def as_host(self, name):
        own, self.variables = self.variables, self.sequence.variables_of(name, self.scope)
        try:
            yield
        finally:
            self.variables = own

    def hosts_matching(self, pattern=None):
        return self.sequence.matching(pattern or self.sequence.pattern)

    def environment(self):
        return {}

    def execute(self, module, arguments, upload=None):
        if self.target in self.sequence.off:
            raise UnreachableError("unreachable: it is switched off")
        try:
            return self.sequence.module(self.target, module.removeprefix("npufleet.ascend."), arguments)
        except Refusal as error:
            return {"failed": True, "msg": str(error)}

    def reboot(self, message, seconds):
        self.sequence.reboots.append(self.target)

    def clean_up(self):
        pass


_ACTIONS = {
    f"npufleet.ascend.{name}": type("Action", (_Adapter, plugin.ActionModule), {})
    for name, plugin in (("_fleet", _fleet), ("_host", _host))
}


class Sequence:
    """`inventory` has each host's variables. The hosts in `off` are unreachable."""

    def __init__(self, inventory):
        self.inventory, self.off, self.reboots = inventory, set(), []

    def module(self, host, name, arguments):
        return run_module(name, arguments, self.is_check)

    def matching(self, pattern):
        patterns = pattern if isinstance(pattern, list) else pattern.split(",")
        return [name for one in patterns for name in fnmatch.filter(self.inventory, "*" if one == "all" else one)]

    def play(self, role, tasks_from="main.yml", check=False, limit=None, **extra):
        """Runs one role as a run of its own, and returns why each host has failed."""
        self._begin(check, limit, extra)
        self._role(role, tasks_from, self.live, {})
        return self.failures

    def next_play(self, hosts, role, tasks_from="main.yml"):
        """Goes on in the same run, with other hosts."""
        self.hosts = hosts
        self._role(role, tasks_from, self.live, {})

    def playbook(self, name, check=False, limit=None, **extra):
        """Like `play`, for a playbook with one play of its own. All hosts are in one batch."""
        self._begin(check, limit, extra)
        start, own, *_ = _loaded(PLAYBOOKS / f"{name}.yml")
        required, _ = _loaded(PLAYBOOKS / start["ansible.builtin.import_playbook"])
        # The rescue and the last plays are about Ansible's recap. The role's own last tasks stand in for them.
        if self._tasks(PLAYBOOKS, required["tasks"][0]["block"], self.live[:1], start["vars"]):
            self._tasks(PLAYBOOKS, own["tasks"][0]["block"], self.live, own.get("vars", {}))
        if VERDICT.find():
            self._role("gate", "enforce.yml", self.live, {})
        return self.failures

    def _begin(self, check, limit, extra):
        shutil.rmtree(run_folder() / "npufleet", ignore_errors=True)
        self.is_check, self.limit, self.extra, self.pattern = check, limit, extra, extra.get("npufleet_hosts", "all")
        self.hosts = [name for name in self.matching(self.pattern) if name in self.matching(limit or "all")]
        self.failures, self.registered = {}, {name: {} for name in self.inventory}
        self.said, self.warnings = [], []

    @property
    def live(self):
        return [host for host in self.hosts if host not in self.failures]

    def result(self, name):
        return next(own[name] for own in self.registered.values() if name in own)

    def variables_of(self, host, scope=None):
        variables = {
            **self.inventory[host],
            **self.registered[host],
            **self.extra,
            "inventory_hostname": host,
            "groups": {"all": list(self.inventory)},
            "hostvars": self.inventory,
            "ansible_play_hosts_all": self.hosts,
            "ansible_play_hosts": self.live,
            "ansible_play_batch": self.live,
            "ansible_check_mode": self.is_check,
            "ansible_limit": self.limit,
            "omit": _OMIT,
        }
        for name, value in (scope or {}).items():
            # As in Ansible, facts and extra variables win, and a variable that no task reads may be undefined.
            if name not in self.registered[host] and name not in self.extra:
                variables[name] = _template(value).render(variables) if "{{" in str(value) else value
        return variables

    def _role(self, role, name, hosts, scope):
        own = ROLES / role / "vars/main.yml"
        scope = {**scope, **(_loaded(own) if own.exists() else {})}
        return self._file(ROLES / role / "tasks" / name, hosts, scope)

    def _file(self, path, hosts, scope):
        return self._tasks(path.parent, _loaded(path), hosts, scope)

    def _tasks(self, folder, tasks, hosts, scope):
        """Returns the hosts that have not failed."""
        for task in tasks:
            hosts = self._task(folder, task, hosts, {**scope, **task.get("vars", {})}) if hosts else hosts
        return hosts

    def _task(self, folder, task, hosts, scope):
        due = [host for host in hosts if self._value(f"{{{{ {task.get('when', True)} }}}}", host, scope)]
        key = next((key for key in task if "." in key), "block")
        kind = key.rpartition(".")[2]
        if kind == "block":
            passed = self._block(folder, task, due, scope)
        elif kind.endswith("_role"):
            passed = self._role(
                task[key]["name"].rpartition(".")[2], task[key].get("tasks_from", "main.yml"), due, scope
            )
        elif kind.endswith("_tasks"):
            passed = self._include(folder, task, task[key], due, scope)
        else:
            passed = self._action(task, key, due, scope)
        return [host for host in hosts if host in passed or host not in due]

    def _value(self, value, host, scope):
        return _templated(value, self.variables_of(host, scope))

    def _items(self, task, host, scope):
        """Returns the scope of each turn of the task's loop."""
        name = task.get("loop_control", {}).get("loop_var", "item")
        return [{**scope, name: it} for it in self._value(task["loop"], host, scope)] if "loop" in task else [scope]

    def _block(self, folder, task, hosts, scope):
        passed = self._tasks(folder, task["block"], hosts, scope)
        if "rescue" in task and (failed := [host for host in hosts if host not in passed]):
            for host in failed:
                self.registered[host]["ansible_failed_result"] = {"msg": self.failures.pop(host)}
            passed = passed + self._tasks(folder, task["rescue"], failed, scope)
        self._tasks(folder, task.get("always", ()), hosts, scope)
        return passed

    def _include(self, folder, task, given, hosts, scope):
        due, failed = {host: self._items(task, host, scope) for host in hosts}, []
        for own in max(due.values(), key=len, default=()):
            takers = [host for host in hosts if own in due[host] and host not in failed]
            if takers:
                name = self._value(given["file"] if isinstance(given, dict) else given, takers[0], own)
                failed += set(takers) - set(self._file(folder / name, takers, own))
        return [host for host in hosts if host not in failed]

    def _action(self, task, key, hosts, scope):
        is_once = bool(hosts) and self._value(task.get("run_once"), hosts[0], scope)
        passed = []
        for host in hosts[:1] if is_once else hosts:
            results = [self._result(task, key, host, own) for own in self._items(task, host, scope)]
            errors = [it["msg"] for it in results if it.get("failed") or it.get("unreachable")]
            for name in self.live if is_once else [host]:
                self.registered[name].update({task["register"]: results[0]} if "register" in task else {})
            if errors and not task.get("ignore_errors"):
                self.failures.update(dict.fromkeys(hosts if is_once else [host], errors[0]))
            else:
                passed += hosts if is_once else [host]
        return passed

    def _result(self, task, key, host, scope):
        if key in ("ansible.builtin.include_vars", "ansible.builtin.meta"):
            return {}
        variables = self.variables_of(host, scope)
        arguments = _templated(task[key], variables)
        if key == "ansible.builtin.set_fact":
            for own in self.registered.values():
                own.update(arguments)
            return {}
        if key in _ACTIONS:
            target = _templated(task.get("delegate_to", host), variables)
            result = plain(_ACTIONS[key](self, arguments, target, scope).run(task_vars=variables))
            # A step may stop the collector, because a worker of Ansible ends with its task.
            gc.enable()
            assert "exception" not in result, result["exception"]
            self.said += result.get("notes", ())
            self.warnings += result.get("warnings", ())
            return result
        self.said += arguments["msg"] if isinstance(arguments["msg"], list) else [arguments["msg"]]
        return {"ansible.builtin.debug": {}, "ansible.builtin.fail": {"failed": True, **arguments}}[key]


class LabSequence(Sequence):
    """Runs on a lab's folder hosts, and in the lab's folder. It knows no group but `all`."""

    def __init__(self, fleet):
        everyone = yaml.safe_load(fleet.inventory.read_text())["all"]
        assert not everyone["children"]
        super().__init__({name: {**everyone["vars"], **own} for name, own in everyone["hosts"].items()})
        self.folder = fleet.folder

    def _result(self, *arguments):
        with chdir(self.folder):
            return super()._result(*arguments)

    def output(self):
        """Returns what the last run has told the operator."""
        return "\n".join([*self.said, *self.warnings, *self.failures.values()])
