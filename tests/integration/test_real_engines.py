"""Real containerd and Docker judge their configuration files, as we read them and as we write them."""

import re
import tomllib

import pytest

from plugins.module_utils._runtimes.converge import converge
from tests.lab import engines
from tests.support import runner

DAEMON, TOML = "/etc/docker/daemon.json", "/etc/containerd/config.toml"
GRPC, RUNTIME = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
OLD, NEW = f'[plugins."{GRPC}"]\n', f'[plugins."{RUNTIME}"]\n'
IMPORTED = {"other.toml": "version = 2\n", "no-cri.toml": f'version = 2\ndisabled_plugins = ["{GRPC}"]\n'}
CONFIGS = [
    "version = 2\n",
    "version = 4000\n",
    *(
        f"{version}{table}enable_cdi = {value}\n"
        for version in ("", "version = 2\n", "version = 3\n")
        for table, value in ((OLD, "true"), (OLD, "false"), (NEW, "false"))
    ),
    *(f"[plugins.cri]\nenable_cdi = {value}\n" for value in ("true", "false")),
    f'version = 2\n{NEW}enable_cdi = false\n{OLD}enable_cdi = true\ncdi_spec_dirs = ["/opt/cdi"]\n',
    f'version = 2\n{OLD}cdi_spec_dirs = [\n  "/opt/\\u6570", # vendor\n  # "/etc/cdi",\n]\n',
    f'version = 2\r\n[plugins."{GRPC}".containerd]\r\nsnapshotter = "native"',
    f"version = 2\n{OLD}cdi_spec_dirs = []\n",
    f'version = 2\n{OLD}cdi_spec_dirs = "/etc/cdi"\n',
    *(
        f'{version}disabled_plugins = ["{name}"]\n'
        for version in ("", "version = 2\n")
        for name in ("cri", GRPC, RUNTIME)
    ),
    *(f'version = 2\nimports = ["{name}"]\n' for name in IMPORTED),
    "\ufeffversion = 2\n",
    "version = 2\n# 注释\n".encode("gbk"),
]


def release(name):
    return re.search(r"\d+\.\d+\.\d+", engines.run(name, "--version").stdout).group()


def test_the_releases_are_those_that_the_tests_are_meant_for():
    old, new, docker = (int(release(name).split(".")[0]) for name in ("containerd-1", "containerd-2", "dockerd"))
    assert (old, new >= 2, docker >= 28) == (1, True, True)


def status(host, configure=False):
    return converge(runner(host), configure, configure, False)["runtimes"][0]["cdi"]


def as_containerd_reads(name, host):
    """Its state of CDI, its other folders for specs, and all its other settings."""
    answer = engines.run(name, "--config", host.path(TOML), "config", "dump")
    if answer.returncode:
        return "unknown", None, None
    config = tomllib.loads(answer.stdout)
    # Release 1 lists them in any order.
    config["imports"].sort()
    cri = config["plugins"].get(GRPC if name == "containerd-1" else RUNTIME, {})
    # Release 2 also prints the runtime's settings if only the service in front of it is disabled.
    if "enable_cdi" not in cri or (name == "containerd-2" and GRPC in config["disabled_plugins"]):
        return "not-used", None, config
    enabled, folders = cri.pop("enable_cdi"), cri.pop("cdi_spec_dirs")
    state = "enabled" if enabled and "/etc/cdi" in folders else "disabled"
    return state, [folder for folder in folders if folder not in ("/etc/cdi", "/var/run/cdi")], config


@pytest.mark.parametrize("name", ["containerd-1", "containerd-2"])
def test_containerd_agrees_with_the_probe_and_takes_the_edit(lab, name):
    host = lab(runtimes={"containerd": release(name)})
    for file, text in IMPORTED.items():
        host.write(f"/etc/containerd/{file}", text)
    seen = set()
    for text in CONFIGS:
        host.write(TOML, text)
        state, *others = as_containerd_reads(name, host)
        assert status(host) == state, text
        seen.add(state)
        if state == "disabled":
            assert status(host, configure=True) == "enabled", text
            assert as_containerd_reads(name, host) == ("enabled", *others), text
    assert seen == {"enabled", "disabled", "not-used", "unknown"}


def docker_refusal(host, *flags):
    answer = engines.run("dockerd", "--validate", "--config-file", host.path(DAEMON), *flags)
    return answer.stderr if answer.returncode else None


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("", "enabled"),
        ('{"features": null, "cdi-spec-dirs": null}', "enabled"),
        ('{"features": {"cdi": null}}', "disabled"),
        ('\ufeff{\r\n\t"features": {"cdi": false},\r\n\t"labels": ["a=\\u6570"]\r\n}', "disabled"),
        ('{"cdi-spec-dirs": [], "mtu": 1500}', "disabled"),
        ('{"cdi-spec-dirs": [\n  "/opt/cdi"\n]}', "disabled"),
        ('{"features": {"cdi": "true"}}', "unknown"),
        ('{"features": {"cdi": true},}', "unknown"),
        ('{"features": []}', "unknown"),
        ('{"features/cdi": true}', "unknown"),
        ('{"cdi-spec-dirs": "/etc/cdi"}', "unknown"),
        ('{"cdi-spec-dirs": ["/etc/cdi", 1]}', "unknown"),
    ],
)
def test_docker_refuses_just_what_the_probe_does_and_takes_the_edit(lab, text, state):
    host = lab(runtimes={"dockerd": release("dockerd")})
    host.write(DAEMON, text)
    assert (status(host), bool(docker_refusal(host))) == (state, state == "unknown")
    if state == "disabled":
        assert (status(host, configure=True), status(host), docker_refusal(host)) == ("enabled", "enabled", None)


@pytest.mark.parametrize(
    ("flag", "text"), [("--feature=cdi=false", '{"features": {}}'), ("--cdi-spec-dir=/a", '{"cdi-spec-dirs": []}')]
)
def test_docker_refuses_a_key_that_it_also_has_as_a_flag(lab, flag, text):
    host = lab(runtimes={"dockerd": release("dockerd")})
    host.write("/proc/1000/cmdline", f"dockerd\0{flag}\0")
    host.write(DAEMON, "{}")
    assert (status(host, configure=True), docker_refusal(host, flag)) == ("disabled", None)
    host.write(DAEMON, text)
    assert (status(host), "both as a flag" in docker_refusal(host, flag)) == ("unknown", True)


def test_docker_still_sees_the_first_value_of_a_repeated_key(lab):
    """It shows no settings without a daemon, but it names a fault in the first value."""
    host = lab(runtimes={"dockerd": release("dockerd")})
    host.write(
        DAEMON, '{"runtimes": {"a": {"path": 1}}, "features": {"cdi": false}, "runtimes": {"b": {"path": "/b"}}}'
    )
    assert status(host, configure=True) == "enabled"
    assert "cannot unmarshal number" in docker_refusal(host)
