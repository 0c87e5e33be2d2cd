"""Puts programs of a newer Debian, or a whole system, into a folder. The machine's apt is left as it is."""

import subprocess
import tempfile
from pathlib import Path

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=1200).stdout


def _mirror():
    """The one that this machine's own sources name."""
    rows = _run("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)").splitlines()
    mirrors = dict(row.split(" ", 1) for row in rows)
    return mirrors[_run("sh", "-c", '. /etc/os-release && echo "$VERSION_CODENAME"').strip()]


def _source(suite):
    return f"deb [signed-by={_KEYRING}] {_mirror()} {suite} main\n"


def unpack(suite, packages, root):
    """With all that they depend on. No package's script runs."""
    with tempfile.TemporaryDirectory() as name:
        state = Path(name)
        for folder in ("lists/partial", "archives/partial", "empty"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text(_source(suite))
        # The machine's settings stay, for its proxy. Their hooks would act on the machine's own cache.
        (state / "apt.conf").write_text("#clear APT::Update;\n#clear DPkg;\n")
        settings = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": state / "empty",
            "Dir::Etc::PreferencesParts": state / "empty",
            "Dir::State": state,
            "Dir::State::Status": state / "status",
            "Dir::Cache": state,
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Retries": 3,
        }
        apt = ("apt-get", "-qq", "-c", state / "apt.conf", *(f"-o{key}={value}" for key, value in settings.items()))
        _run(*apt, "update", "--error-on=any")
        _run(*apt, "install", "--download-only", *packages)
        root.mkdir(parents=True)
        for package in sorted(state.glob("archives/*.deb")):
            _run("dpkg-deb", "--extract", package, root)


def command(root, path):
    """What starts an unpacked program with its suite's own C library, which may be newer than the machine's."""
    loader = next(root.glob("usr/lib/*-linux-gnu/ld-linux*"))
    return [loader, "--library-path", loader.parent, root / path]


def install(suite, packages, root, mmdebstrap):
    """A system that can boot. The packages' scripts run in namespaces of their own."""
    with tempfile.NamedTemporaryFile("w") as settings:
        # The machine's proxy, if it has one.
        print(_run("apt-config", "dump", "Acquire"), 'Acquire::Retries "3";', file=settings, flush=True)
        options = (
            "--mode=unshare",
            "--variant=minbase",
            f"--aptopt={settings.name}",
            "--include=" + ",".join(packages),
        )
        _run("perl", mmdebstrap, "--quiet", *options, suite, root, _source(suite))
    (root / "etc/apt/apt.conf.d/99mmdebstrap").unlink()
