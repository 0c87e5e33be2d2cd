"""The steps of the role driver, against the stand-in installer."""

import functools
import http.server
import json
import os
import platform
import shutil
import threading
from types import SimpleNamespace

import pytest

from plugins.module_utils._driver import installer, staging
from plugins.module_utils._host.errors import Refusal
from plugins.modules._driver_host import READERS
from plugins.plugin_utils._ansible.actions import UnreachableError
from plugins.plugin_utils._driver.first_install import admit
from plugins.plugin_utils._driver.installation import DriverInstallation
from plugins.plugin_utils._driver.package import package_of
from plugins.plugin_utils._driver.state import signs_of_life
from tests import support
from tests.lab import faults, packages
from tests.support import EverySetting, settings_from

pytestmark = pytest.mark.slow

NEW = packages.NEWER["A2"]
BOOT_ID = "/proc/sys/kernel/random/boot_id"


class Session:
    """Calls the host's side in this process. It loses the answer of each call for which `drops` is true."""

    def __init__(self, host, drops=lambda _: False):
        self.host, self.drops = host, drops

    def __call__(self, module, arguments, upload=None):
        if module == "node_facts":
            answer = {"text": json.dumps(support.probe(self.host).record()["facts"])}
        elif module == "_driver_host":
            answer = {"found": READERS[arguments["read"]](support.runner(self.host))}
        else:
            answer = self._package(arguments, upload)
        if self.drops(arguments):
            raise UnreachableError("unreachable: the connection was closed")
        return answer

    def _package(self, given, upload):
        runner = support.runner(self.host, given.get("timeout", 15))
        files, url = runner.files, upload.as_uri() if upload else given.get("url")
        if given["state"] == "forgotten":
            return {"changed": installer.forget(files, check_mode=False)}
        if given["state"] == "staged":
            if url:
                staging.stage(runner, given["name"], given["checksum"], url, given["kind"] == "driver")
            return {"staged": staging.is_staged(files, given["name"], given["checksum"])}
        if given["state"] == "checked":
            return {"fits_firmware": staging.fits_firmware(runner, given["name"], given["checksum"])}
        if given["state"] == "started":
            installer.start(files, *(given[key] for key in ("kind", "name", "checksum", "attempt")))
        return installer.progress(files, runner.timeout)


def steps(host, target, call=None, check_mode=False, **variables):
    limits = {"driver_idle_timeout": 0, "driver_return_timeout": 0, **variables}
    probed = support.probe(host)
    wanted = [package_of(kind, entry) for kind, entry in target.items()]
    return DriverInstallation(
        call or Session(host), probed, settings_from(limits, EverySetting), wanted, host.name, check_mode
    )


def install(host, target, **options):
    steps(host, target, **options).stage([], None)
    return steps(host, target, **options).install(None)


def reboot(host):
    host.power_off()
    host.write(BOOT_ID, host.read(BOOT_ID) + "+")
    host.boot()


@pytest.fixture
def host(lab):
    built = lab("A2", cards=[0, 1], addressed=True, hcas=1)
    built.write(BOOT_ID, "1")
    return built


@pytest.fixture
def target(tmp_path):
    return packages.newer(tmp_path, "A2")


def test_software_that_the_installer_removes_needs_consent(host, target):
    host.write("/usr/local/Ascend/driver/livepatch/livepatch_install.info", "24.1.sph1\n")
    with pytest.raises(Refusal, match=r"removes the live patch 24\.1\.sph1; allow it with driver_allow_removal"):
        steps(host, target, check_mode=True).stage([], None)
    assert steps(host, target, check_mode=True, driver_allow_removal=True).stage([], None)["changed"]
    assert steps(host, {"firmware": target["firmware"]}, check_mode=True).stage([], None)["changed"]


def test_an_upgrade_takes_the_firmware_first_and_counts_only_once_it_runs(host, target):
    signs = signs_of_life(support.probe(host))
    assert install(host, target)["reboot"]
    assert [text for _, text in host.events()] == [
        f"install firmware {NEW[1]} --nox11 --upgrade --quiet",
        f"install driver {NEW[0]} --nox11 --upgrade --quiet",
    ]
    with pytest.raises(Refusal, match="has not rebooted"):
        steps(host, target).verify(signs)
    again = install(host, target)
    assert (again["changed"], again["reboot"], len(host.events())) == (False, True, 2)
    reboot(host)
    assert not install(host, target)["reboot"]
    steps(host, target).verify(signs)
    assert (host.versions(), host.path(staging.FOLDER).exists()) == (NEW, False)
    before = host.fingerprint()
    assert [install(host, target)["changed"], steps(host, target).verify(signs)] == [False, False]
    assert host.fingerprint() == before


def test_a_first_installation_takes_the_driver_first(host, target):
    faults.plant(host, {"no_driver": True})
    install(host, target)
    assert [text for _, text in host.events()] == [
        f"install driver {NEW[0]} --nox11 --full --install-for-all --quiet",
        f"install firmware {NEW[1]} --nox11 --full --quiet",
    ]


def test_a_driver_that_takes_effect_at_once_needs_no_reboot(host, tmp_path):
    target = {"driver": packages.build(tmp_path, "A2", "driver", NEW[0], hot=True)}
    assert not install(host, target)["reboot"]
    assert steps(host, target).verify([])


def test_the_version_on_disk_does_not_pass_for_the_loaded_one(host, target):
    host.misbehave("installer driver", "ignore")
    install(host, target)
    reboot(host)
    with pytest.raises(Refusal, match=f"the driver that runs is 24.1.rc3, with {NEW[0]} on disk"):
        steps(host, target).verify([])


def test_check_mode_and_a_missing_consent_change_nothing(host, target):
    before = host.fingerprint()
    assert install(host, target, check_mode=True)["diff"][1] == {"prepared": f"driver: 24.1.rc3 -> {NEW[0]}"}
    for step in (lambda own: own.stage([], "the_consent"), lambda own: own.install("the_consent")):
        with pytest.raises(Refusal, match="reboot; allow it with the_consent"):
            step(steps(host, target))
    assert host.fingerprint() == before


def test_a_busy_npu_stops_the_installation(host, target):
    faults.plant(host, {"busy_npu": 1})
    with pytest.raises(Refusal, match=r"not idle: .* process 4242"):
        install(host, target)
    assert host.events() == []


def test_a_failed_installer_is_named_and_runs_again_only_in_a_new_run(host, target):
    host.misbehave("installer driver", "fail", times=1)
    with pytest.raises(Refusal, match=r"exited with 1: .*\[ERROR\]Driver install failed.*install/driver.log"):
        install(host, target)
    assert install(host, target)["reboot"]
    assert host.history() == [f"install firmware {NEW[1]}", *[f"install driver {NEW[0]}"] * 2]


def test_a_damaged_archive_is_no_success_although_it_exits_with_2(host, tmp_path):
    for kind, cause in (("driver", "--check` exited with 2"), ("firmware", "exited with 2")):
        with pytest.raises(Refusal, match=f"{cause}: .*Error in SHA256 checksums"):
            install(host, {kind: packages.build(tmp_path, "A2", kind, "9.9", damaged=True)})


def test_a_dropped_connection_neither_ends_nor_repeats_an_installer(host, target):
    host.misbehave("installer", "slow", seconds=0.5)
    answers = iter([True, False] * 2)
    assert install(host, target, call=Session(host, lambda given: given.get("state") == "started" and next(answers)))[
        "reboot"
    ]
    assert len(host.events()) == 2


def test_an_installer_outlives_the_deadline_and_the_next_run_takes_it_up(host, target):
    host.misbehave("installer firmware", "slow", seconds=3)
    with pytest.raises(Refusal, match="no installer was stopped"):
        install(host, target, driver_install_timeout=0)
    assert install(host, target)["reboot"]
    assert len(host.events()) == 2


def test_an_address_that_does_not_return_is_named(host, target):
    signs = signs_of_life(support.probe(host))
    install(host, target)
    host.power_off()
    host.write(BOOT_ID, "2")
    faults.plant(host, {"hca_down": "mlx5_0"})
    with pytest.raises(Refusal, match=r"for the address of port 0, the address of port 1, the link of mlx5_0$"):
        steps(host, target).verify(signs)


def test_a_download_is_checked_and_its_address_never_shown(host, target, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "packages")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base, name = f"http://me:hunter2@127.0.0.1:{server.server_port}", target["driver"]["package"].rpartition("/")[2]
        good = {**target["driver"], "package": f"{base}/{name}?token=hunter2"}
        for entry, cause in (
            ({**good, "checksum": "0" * 64}, "has the checksum"),
            ({**good, "package": f"{base}/gone.run?token=hunter2"}, "cannot stage gone.run: HTTP Error 404"),
            (
                {**good, "package": "file:///gone.run?token=hunter2"},
                "cannot stage gone.run: No such file or directory$",
            ),
        ):
            with pytest.raises(Refusal, match=cause) as refusal:
                steps(host, {"driver": entry}).stage([], None)
            assert ("hunter2" in str(refusal.value), list(host.path(staging.FOLDER).iterdir())) == (False, [])
        assert [steps(host, {"driver": good}).stage([], None)["changed"] for _ in range(2)] == [True, False]
        server.shutdown()


def test_holders_of_the_nodes_are_named_before_the_firmware_is_flashed(host, target):
    containers = {"notebook": ["/dev/davinci0", "/dev/davinci_manager"], "web": ["/dev/fuse"]}
    faults.plant(host, {"node_holder": "device-plugin", "docker_containers": containers})
    faults.plant(host, {"node_holder": "npu-exporter"})
    named = r"for process 5000 \(device-plugin\), process 5001 \(npu-exporter\), the Docker container notebook to let"
    for step in (lambda: steps(host, target).idle(), lambda: install(host, target)):
        with pytest.raises(Refusal, match=named):
            step()
    assert host.events() == []
    faults.plant(host, {"holder_ends": "device-plugin", "docker_containers": {"web": []}})
    faults.plant(host, {"holder_ends": "npu-exporter"})
    assert install(host, target)["reboot"]


def test_holders_do_not_stop_a_change_that_leaves_the_driver_alone(host, target):
    faults.plant(host, {"node_holder": "device-plugin"})
    assert steps(host, {}).idle() is None
    assert install(host, {"firmware": target["firmware"]})["changed"]


@pytest.mark.parametrize(
    "holder", [{"node_holder": "npu-exporter"}, {"docker_containers": {"a": ["/dev/davinci_manager"]}}]
)
def test_the_installer_itself_refuses_a_holder(host, target, holder):
    own = steps(host, {"driver": target["driver"]})
    own.stage([], None)
    faults.plant(host, holder)
    installer.start(support.runner(host).files, "driver", own.packages[0].name, own.packages[0].checksum, "1")
    assert "The davinci nodes are occupied" in own.earlier_outcomes()["driver"]["failure"]


def test_what_the_installer_ends_itself_is_no_holder_and_neither_is_a_docker_that_is_down(host):
    for name in ("kmsagent", "monitor", "other"):
        faults.plant(host, {"node_holder": name})
    host.path("/proc/5000/exe").symlink_to("/usr/local/Ascend/driver/tools/kmsagent")
    host.write("/etc/custom_process.cfg", "AllowKilledWhenResetNPU: monitor:5001\nAllowKilledWhenResetNPU:other:7\n")
    host.write("/usr/bin/docker", "#!/bin/sh\necho Cannot connect to the Docker daemon >&2; exit 1\n", 0o755)
    assert READERS["holders"](support.runner(host)) == ["process 5002 (other)"]


def test_a_driver_is_checked_against_the_firmware_that_it_will_find(host, target, tmp_path):
    target["driver"] = packages.build(tmp_path, "A2", "driver", NEW[0], needs_firmware=NEW[1])
    with pytest.raises(Refusal, match=r"firmware does not fit it.*driver_allow_firmware_mismatch"):
        steps(host, {"driver": target["driver"]}).stage([], None)
    steps(host, {"driver": target["driver"]}, driver_allow_firmware_mismatch=True).stage([], None)
    with pytest.raises(Refusal, match="firmware does not fit it"):
        install(host, {**target, "firmware": packages.build(tmp_path, "A2", "firmware", "7.6")})
    assert install(host, target)["reboot"]
    assert host.history() == ["install firmware 7.6", f"install firmware {NEW[1]}", f"install driver {NEW[0]}"]


@pytest.mark.parametrize(("kind", "cause"), [("driver", "--check` reports"), ("firmware", "exited with 0")])
def test_an_error_counts_although_the_package_exits_with_0(host, tmp_path, kind, cause):
    path = tmp_path / "other.run"
    path.write_text("echo '[ERROR]version check failed'\n")
    with pytest.raises(Refusal, match=f"{cause}: .ERROR.version check failed"):
        install(host, {kind: {"version": "9", "package": path, "checksum": staging.checksum_of(path, "sha256")}})


def test_a_full_disk_stops_an_upgrade_before_the_firmware(host, target, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=300 << 20))
    with pytest.raises(Refusal, match=r"needs more than 300 MiB free in /usr/local/Ascend \(it has 300\)$"):
        install(host, target)
    assert host.events() == []


def test_staging_leaves_the_shared_folder_readable_under_any_umask(host, target):
    before = os.umask(0o077)
    try:
        steps(host, target).stage([], None)
    finally:
        os.umask(before)
    assert [host.path(path).stat().st_mode & 0o777 for path in ("/var/lib/npufleet", staging.FOLDER)] == [0o755, 0o700]


def test_no_package_goes_on_while_the_next_kernel_would_lack_its_modules(host, target):
    faults.plant(host, {"kernels": {"9.1.0": False, "9.0.0": True, "running": True}})
    with pytest.raises(Refusal, match=r"9.1.0 will boot, and has no NPU modules"):
        install(host, {"firmware": target["firmware"]})
    with pytest.raises(Refusal, match=r"9.0.0 will boot, and the installer makes the NPU modules only for"):
        install(host, target, driver_boot_kernel="9.0.0")
    assert host.events() == []
    assert install(host, target, driver_boot_kernel=platform.release())["reboot"]
    # A later run still owes the reboot.
    with pytest.raises(Refusal, match=r"9.1.0 will boot, and has no NPU modules"):
        steps(host, target).install(None)


def test_a_kernel_that_arrives_during_the_installation_stops_the_reboot(host, target):
    def update_kernel(given):
        if given.get("state") == "started":
            faults.plant(host, {"kernels": {"9.1.0": False}})

    with pytest.raises(Refusal, match=r"9.1.0 will boot, and has no NPU modules"):
        install(host, target, call=Session(host, update_kernel))


def test_install_leaves_alone_every_host_that_is_not_new(lab, host, target):
    assert "it has a driver (24.1.rc3). The playbook rollout" in admit(steps(host, target))
    assert admit(steps(lab(name="head"), {})) == "it has no NPUs"
    # An upgrade that failed has left no version on disk.
    host.misbehave("installer driver", "fail")
    with pytest.raises(Refusal, match="exited with 1"):
        install(host, target)
    host.remove("/usr/local/bin/npu-smi")
    host.remove("/usr/local/Ascend/driver/lib64")
    assert "it has a driver (/usr/local/Ascend)" in admit(steps(host, target))
    passed_through = lab("A2", name="n02", cards=[0], planted={"no_driver": True})
    (passed_through.path("/sys/bus/pci/devices") / passed_through.state["chips"][0]["bus"] / "driver").symlink_to(
        "vfio-pci"
    )
    assert admit(steps(passed_through, target)) == "the kernel's driver vfio-pci has its NPUs"


def test_install_names_all_that_a_new_host_lacks(host, target):
    faults.plant(host, {"new_host": True})
    with pytest.raises(Refusal, match="rollout_targets has no driver package for A2"):
        admit(steps(host, {"firmware": target["firmware"]}))
    host.remove(f"/usr/lib/modules/{platform.release()}/build")
    host.remove("/usr/sbin/gcc")
    assert admit(steps(host, target, driver_prebuilt=True)) == ""
    host.remove("/usr/sbin/lspci")
    host.write("/etc/group", "HwHiAiUser:x:7:other\n")
    lacks = "HwHiAiUser in the group HwHiAiUser; the program lspci; the kernel's headers in .*; the program gcc. If"
    with pytest.raises(Refusal, match=lacks):
        admit(steps(host, target))
    host.remove("/etc/passwd")
    with pytest.raises(Refusal, match="needs the user HwHiAiUser in /etc/passwd; the program"):
        admit(steps(host, target))


def test_install_takes_up_its_own_unfinished_work_and_nothing_later(host, target, tmp_path):
    faults.plant(host, {"new_host": True})
    for kind in ("driver", "firmware"):
        host.misbehave(f"installer {kind}", "fail", times=1)
    for _ in range(2):
        assert admit(steps(host, target)) == ""
        with pytest.raises(Refusal, match="exited with 1"):
            install(host, target)
    assert "it has a driver" in admit(steps(host, {"driver": packages.build(tmp_path, "A2", "driver", "26.0.0")}))
    assert install(host, target)["reboot"]
    reboot(host)
    assert admit(steps(host, target)) == ""
    steps(host, target).verify([])
    assert (host.versions(), "it has a driver" in admit(steps(host, target))) == (NEW, True)
    host.write(installer.UNFINISHED, "")
    assert admit(steps(host, target)) == ""
    assert "it has a driver" in admit(steps(host, {"driver": packages.build(tmp_path, "A2", "driver", "26.1.0")}))
