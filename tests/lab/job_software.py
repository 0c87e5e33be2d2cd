"""CANN and the driver's modules, by path, as their installers leave them. None removes a path."""

import shlex
from typing import NamedTuple

ASCEND = "/usr/local/Ascend"
KERNELS = "opp/built-in/op_impl/ai_core/tbe/kernel"
AICPU = "opp/built-in/op_impl/aicpu/kernel"
RELEASE = "5.10.0-136.aarch64"
_BUILDS = {"8.0.RC1": "7.2.0.1.235", "8.0.RC2": "7.3.0.1.231"}
_DRIVER_PATH = f"{ASCEND}/driver/lib64:{ASCEND}/driver/lib64/common:{ASCEND}/driver/lib64/driver"


class Link(NamedTuple):
    target: str


def lay(tree, *layers):
    for files in layers:
        for path, content in files.items():
            if content is None:
                tree.remove(path)
            elif isinstance(content, Link):
                tree.remove(path)
                tree.link(path, content.target)
            else:
                tree.write(path, content, 0o755 if content.startswith("#!/bin/sh") else None)
    return tree


def login(*lines):
    return {"/etc/profile.d/ascend.sh": "\n".join(["export TOKEN=hunter2", *lines, ""])}


def sourced(*packages):
    return login(*(f"source {ASCEND}/{package}/set_env.sh" for package in packages))


def cann_8(version="8.0.RC2", package="ascend-toolkit", kernels="8.0.RC2", chip="ascend910b"):
    """The layout before 8.5. `kernels` is the release of that package, or None."""
    base, name = f"{ASCEND}/{package}", package.removeprefix("ascend-")
    home = f"{base}/{version}"
    parts = dict.fromkeys(("runtime", "opp") if name == "nnrt" else ("runtime", "compiler", "hccl", "opp"), version)
    parts.update({"opp_kernel": kernels} if kernels else {})
    running = "".join(f"{part}_running_version=[{_BUILDS[one]}:{one}]\n" for part, one in parts.items())
    return {
        f"{home}/version.cfg": f"# version: 1.0\n{running}",
        f"{home}/aarch64-linux/ascend_{name}_install.info": f"package_name=Ascend-cann-{name}\nversion={version}\n",
        **{
            f"{home}/{part}/version.info": f"Version={_BUILDS[one]}\nversion_dir={one}\n" for part, one in parts.items()
        },
        f"{home}/lib64/libascendcl.so": "",
        f"{home}/opp/Ascend/aicpu/Ascend-aicpu_syskernels.tar.gz": "",
        **({f"{home}/{KERNELS}/{chip}/mat_mul/MatMul.o": ""} if kernels else {}),
        f"{base}/latest": Link(home),
        f"{base}/set_env.sh": f"export ASCEND_{name.upper()}_HOME={base}/latest\n",
    }


def cann_9(version="9.0.0", ops="9.0.0", hcomm=None):
    """The layout from 8.5 on, where the ops package brings hccl and the kernels."""
    home = f"{ASCEND}/cann-{version}"
    parts = {"runtime": version, "hcomm": hcomm or version, **({"hccl": ops, "ops_nn": ops} if ops else {})}
    entry = "name:{}.tar.gz\ninstall_path:2\noptional:true\npackage_path:" + AICPU + "\nload_as_per_soc:false\n"
    of_ops = {
        f"{home}/aarch64-linux/ascend_ops_install.info": f"version={ops}\n",
        f"{home}/{KERNELS}/ascend910b/ops_nn/mat_mul/MatMul.o": "",
        f"{home}/{AICPU}/aicpu_hccl.tar.gz": "",
    }
    return {
        f"{home}/aarch64-linux/ascend_toolkit_install.info": f"version={version}\n",
        **{f"{home}/share/info/{part}/version.info": f"Version={one}\n" for part, one in parts.items()},
        **{f"{home}/{path}": "" for path in ("runtime/lib64/a", "compiler/lib64/a", "lib64/libascendcl.so")},
        f"{home}/{KERNELS}/ascend910b/ops_oam/a.o": "",
        f"{home}/{AICPU}/aicpu_hcomm.tar.gz": "",
        f"{home}/conf/ascend_package_load.ini": "".join(map(entry.format, ("aicpu_hccl", "mc2_server", "aicpu_hcomm"))),
        f"{home}/set_env.sh": f'prepend_env "LD_LIBRARY_PATH" "$version_dirpath/lib64:{_DRIVER_PATH}"\n',
        **(of_ops if ops else {}),
        f"{ASCEND}/cann": Link(home),
    }


def atb(version):
    return {
        f"{ASCEND}/nnal/atb/set_env.sh": "export ATB_HOME_PATH=${atb_path}/latest/atb/cxx_abi_${cxx_abi}\n",
        f"{ASCEND}/nnal/atb/latest/version.info": f"    Ascend-cann-atb : {version}\n    Platform : aarch64\n",
    }


def wheels(*names):
    return {f"/usr/local/lib/python3.11/site-packages/{name}.dist-info/METADATA": "" for name in names}


def _printing(text):
    return f"#!/bin/sh\nprintf %s {shlex.quote(text)}\n"


def modules(loaded="A1", stored="A1", name="drv_pcie_host"):
    """Each is a `srcversion`, or None where the module is not there."""
    modinfo = """#!/bin/sh
[ "$1 $2" = "-F srcversion" ] && grep -Po '(?<=^srcversion=).*' "$3" 2>/dev/null && exit
echo "modinfo: ERROR: Module $3 not found." >&2; exit 1
"""
    return {
        "/proc/sys/kernel/osrelease": f"{RELEASE}\n",
        "/usr/sbin/modinfo": modinfo,
        f"/lib/modules/{RELEASE}/modules.dep": "kernel/fs/fat/fat.ko.xz:\n" + f"updates/{name}.ko:\n" * bool(stored),
        **({f"/lib/modules/{RELEASE}/updates/{name}.ko": f"srcversion={stored}\n"} if stored else {}),
        **({f"/sys/module/{name}/srcversion": f"{loaded}\n"} if loaded else {}),
    }


def initramfs(*names, debian=False):
    paths = ["etc/hunter2", *(f"usr/lib/modules/{RELEASE}/weak-updates/{name}.ko" for name in names)]
    if debian:
        return {f"/boot/initrd.img-{RELEASE}": "", "/usr/bin/lsinitramfs": _printing("\n".join(paths))}
    listing = "".join(f"-rw-r--r--   1 root     root       912384 Mar  3  2024 {path}\n" for path in paths)
    return {f"/boot/initramfs-{RELEASE}.img": "", "/usr/bin/lsinitrd": _printing(listing)}


def loader_cache(**folders):
    """By library, its folder. The driver's two are in their place unless they are named."""
    folders = {**dict.fromkeys(("ascend_hal", "dcmi"), f"{ASCEND}/driver/lib64/driver"), "hunter2": "/lib", **folders}
    paths = {f"lib{name}.so": f"{folder}/lib{name}.so" for name, folder in folders.items() if folder}
    entries = "".join(f"\t{name} (libc6,AArch64) => {path}\n" for name, path in paths.items())
    return {**dict.fromkeys(paths.values(), ""), "/usr/sbin/ldconfig": _printing(f"3 libs found in cache\n{entries}")}


def nccl(version):
    return {
        f"/usr/lib64/libnccl.so.{version}": "",
        "/usr/lib64/libnccl.so.2": Link(f"/usr/lib64/libnccl.so.{version}"),
        "/usr/sbin/ldconfig": _printing("\tlibnccl.so.2 (libc6,x86-64) => /usr/lib64/libnccl.so.2\n"),
    }


def boot_images():
    names = ("ascend_910b_hbm.bin", "ascend_910b_device_sw.img")
    return {**{f"{ASCEND}/driver/device/{name}": "image" for name in names}, f"{ASCEND}/driver/device/a.crl": ""}
