"""Files of the operating system, by path, as the kernel, the driver and the distributions write them."""

CONTAINER = "5e" * 32
PUBLIC_ZONE = "/etc/firewalld/zones/public.xml"


def uda(claims, shared=(), own=128):
    """`claims` gives the physical ids of each namespace. Its first process is 48000 plus its number."""
    holders = {chip: number for number, chips in claims.items() for chip in chips}
    devices = namespaces = ""
    for chip in range(8):
        devices += f"udevid {chip} type(davinci entity near real) status 'ready, sia' added_udevid {chip}\n"
        devices += "        has os device\n"
        if chip in holders:
            words = "shared dev used by ns id:" if chip in shared else "has used by container, ns id"
            devices += f"        {words} {holders[chip]}\n"
        devices += "\n"
    files = {}
    for number, chips in {128: range(8), **claims}.items():
        namespaces += (
            f"ns_id {number} identify 0 root_tgid {48000 + number} dev_num {len(chips)}"
            f" namespace 00000000a1b2c3{number:02x}{'(#)' * (number == own)}, udev list:\nlogic_devid udevid\n"
        )
        namespaces += "".join(f"{logic:8} {chip:8}\n" for logic, chip in enumerate(chips)) + "\n\n"
        files[f"/proc/{48000 + number}/comm"] = "sleep\n"
        files[f"/proc/{48000 + number}/cgroup"] = f"0::/system.slice/docker-{CONTAINER}.scope\n"
    return {**files, "/proc/uda/udevice": devices, "/proc/uda/namespace_node": namespaces}


def releases(driver, driver_takes, cann, cann_takes, package="ascend-toolkit/latest/aarch64-linux/ascend_toolkit"):
    def info(keys, own, takes):
        listed = ",".join(f"[V100R001C{number}]" for number in takes)
        return f"{keys[0]}=1.{own}\n{keys[1]}=V100R001C{own}SPC002B210\ncompatible_version={listed}\n"

    return {
        "/usr/local/Ascend/driver/version.info": info(("Version", "Innerversion"), driver, driver_takes),
        f"/usr/local/Ascend/{package}_install.info": info(("version", "innerversion"), cann, cann_takes),
    }


def kernels(running, with_driver, grub=True):
    """`with_driver` is by release, in the order of GRUB's menu."""
    files, menu = {"/proc/sys/kernel/osrelease": f"{running}\n"}, "function load_video {\n}\n"
    for release, has_driver in with_driver.items():
        menu += f"menuentry 'Linux {release}' {{\n\tlinux /vmlinuz-{release} ro password=hunter2\n}}\n"
        files[f"/boot/vmlinuz-{release}"] = files[f"/lib/modules/{release}/updates/drv_pcie_host.ko"] = ""
        files[f"/lib/modules/{release}/modules.dep"] = "updates/drv_pcie_host.ko:\n" * has_driver
    return {**files, "/boot/grub2/grub.cfg": menu} if grub else files


def cpus(governor, driver="cppc_cpufreq", cap=2600000, folder="cpufreq/policy{}"):
    values = {"governor": governor, "driver": driver, "max_freq": cap}
    values = {"cpuinfo_max_freq": 2600000, **{f"scaling_{name}": value for name, value in values.items()}}
    return {
        f"/sys/devices/system/cpu/{folder.format(number)}/{name}": f"{value}\n"
        for number in (0, 1)
        for name, value in values.items()
    }


def swap(kib):
    return {"/proc/swaps": "Filename\tType\tSize\tUsed\tPriority\n" + f"/hunter2.img  file\t{kib}\t0\t-2\n" * bool(kib)}


def slurmd(memlock="unlimited", open_files=131072):
    limits = f"Max open files    1024    {open_files}    files\nMax locked memory    65536    {memlock}    bytes\n"
    return {"/run/slurmd.pid": "900\n", "/proc/900/limits": limits}


def enabled(unit, target="multi-user"):
    return {f"/etc/systemd/system/{target}.target.wants/{unit}.service": ""}


def firewalld(public="", **zones):
    texts = {"public": f'<zone><short>hunter2</short><service name="ssh"/>{public}</zone>', **zones}
    return {
        **enabled("firewalld"),
        "/etc/firewalld/firewalld.conf": "# hunter2\nDefaultZone=public\n",
        "/usr/lib/firewalld/services/ssh.xml": '<service><port protocol="tcp" port="22"/></service>',
        "/usr/lib/firewalld/zones/trusted.xml": '<?xml version="1.0" encoding="utf-8"?>\n<zone target="ACCEPT"/>',
        **{f"/etc/firewalld/zones/{name}.xml": text for name, text in texts.items()},
    }


def iptables(*rules, policy="ACCEPT"):
    usual = (
        "-A INPUT -m state --state RELATED,ESTABLISHED -j ACCEPT",
        "-A INPUT -p icmp -j ACCEPT",
        "-A INPUT -i lo -j ACCEPT",
        '-A INPUT -p tcp -m state --state NEW -m tcp --dport 22 -m comment --comment "ask hunter2" -j ACCEPT',
    )
    lines = ("*nat", ":INPUT DROP [0:0]", "COMMIT", "*filter", f":INPUT {policy} [0:0]", *usual, *rules, "COMMIT", "")
    return {**enabled("iptables", "basic"), "/etc/sysconfig/iptables": "\n".join(lines)}


def ufw(*rules, switch="yes", policy="DROP"):
    before = (
        "*filter\n-A ufw-before-input -i lo -j ACCEPT\n-A ufw-before-input -m conntrack --ctstate INVALID -j DROP\n"
        "-A ufw-before-input -j ufw-not-local\n-A ufw-not-local -m addrtype --dst-type LOCAL -j RETURN\n"
        "-A ufw-not-local -j DROP\nCOMMIT\n"
    )
    return {
        "/etc/ufw/ufw.conf": f"ENABLED={switch}\n",
        "/etc/default/ufw": f'DEFAULT_INPUT_POLICY="{policy}"\n',
        "/etc/ufw/before.rules": before,
        "/etc/ufw/user.rules": "\n".join(["*filter", *(f"-A ufw-user-input {rule}" for rule in rules), "COMMIT"]),
    }


def nftables(*rules, policy="drop"):
    usual = ("ct state established,related accept", "iif lo accept", 'tcp dport { 22,\n 443 } accept comment "hunter2"')
    chain = "\n".join((f"type filter hook input priority 0; policy {policy};", *usual, *rules))
    return {
        **enabled("nftables", "sysinit"),
        "/etc/nftables.conf": '#!/usr/sbin/nft -f\nflush ruleset\ninclude "/etc/nftables/*.nft"\n',
        "/etc/nftables/main.nft": f"table inet hunter2 {{\n chain input {{\n{chain}\n }}\n}}\n",
    }
