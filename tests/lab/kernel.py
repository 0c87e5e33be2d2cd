"""The kernel's live state, by path: packet filters, tables, switches and interfaces."""

import ipaddress
import shlex

NF_TABLES = {"/sys/module/nf_tables/refcnt": "1\n"}


def _program(arguments, text):
    return f'#!/bin/sh\n[ "$*" = "{arguments}" ] || exit 2\nprintf %s {shlex.quote(text)}\n'


def table(name, **chains):
    """A table as `nft list ruleset` prints it."""
    blocks = (
        f"\tchain {chain} {{\n" + "".join(f"\t\t{one}\n" for one in rules) + "\t}\n" for chain, rules in chains.items()
    )
    return f"table {name} {{\n" + "\n".join(blocks) + "}\n"


def hook(name, policy="accept"):
    return f"type filter hook {name} priority filter; policy {policy};"


def nft(*tables):
    return {**NF_TABLES, "/usr/sbin/nft": _program("list ruleset", "".join(tables))}


def iptables_save(*rules, policy="ACCEPT", forward="ACCEPT"):
    lines = ("*filter", f":INPUT {policy} [0:0]", f":FORWARD {forward} [0:0]", *rules, "COMMIT", "")
    return {
        "/proc/net/ip_tables_names": "nat\nfilter\n",
        "/usr/sbin/iptables-save": _program("-t filter", "\n".join(lines)),
    }


def iptables_nft(tree, *rules):
    """One program serves all of iptables' names, and takes the name from its first argument too."""
    text = "\n".join(("*filter", ":INPUT ACCEPT [0:0]", *rules, "COMMIT", ""))
    tree.write("/usr/sbin/xtables-nft-multi", _program("iptables-save -t filter", text), 0o755)
    for name in ("iptables-save", "iptables-nft-save"):
        tree.link(f"/usr/sbin/{name}", "/usr/sbin/xtables-nft-multi")


def zones(*dispatch, allowed=()):
    """The shape of firewalld's table, with the zone `public` as the default."""
    return table(
        "inet firewalld",
        filter_INPUT=[
            hook("input"),
            "ct state { established, related } accept",
            "ct status dnat accept",
            'iifname "lo" accept',
            "ct state invalid drop",
            "jump filter_INPUT_ZONES",
            "reject with icmpx admin-prohibited",
        ],
        filter_INPUT_ZONES=[*dispatch, "goto filter_IN_public"],
        filter_IN_public=[
            "jump filter_IN_public_deny",
            "jump filter_IN_public_allow",
            "meta l4proto { icmp, ipv6-icmp } accept",
            "reject with icmpx admin-prohibited",
        ],
        filter_IN_public_deny=[],
        filter_IN_public_allow=["tcp dport 22 accept", "icmpv6 type nd-router-advert accept", *allowed],
        filter_IN_trusted=["accept"],
    )


def kubernetes(services):
    """Rules of the kinds that Docker, kube-proxy and Calico add."""
    return [
        '-A INPUT -m comment --comment "cali:hunter2" -j cali-INPUT',
        "-A INPUT -m conntrack --ctstate NEW -j KUBE-EXTERNAL-SERVICES",
        "-A INPUT -j KUBE-FIREWALL",
        "-A KUBE-FIREWALL ! -s 127.0.0.0/8 -d 127.0.0.0/8 -m conntrack ! --ctstate RELATED,ESTABLISHED,DNAT -j DROP",
        "-A KUBE-FIREWALL -m mark --mark 0x8000/0x8000 -j DROP",
        "-A cali-INPUT -p ipencap -j DROP",
        "-A cali-INPUT -i cali+ -g cali-wl-to-host",
        "-A cali-wl-to-host -j DROP",
        "-A FORWARD -j DOCKER-USER",
        "-A DOCKER-USER -j RETURN",
        "-A FORWARD -i docker0 ! -o docker0 -j ACCEPT",
        *(
            f"-A KUBE-EXTERNAL-SERVICES -d 10.96.{n >> 8}.{n & 255}/32 -p tcp -m tcp --dport {40000 + n} -j REJECT"
            for n in range(services)
        ),
    ]


def docker(version):
    return {"/usr/bin/dockerd": f"#!/bin/sh\necho 'Docker version {version}, build 1'\n"}


def sysctls(values):
    return {f"/proc/sys/{name.replace('.', '/')}": f"{value}\n" for name, value in values.items()}


def tables(neighbours=30, threads=2500, files=9000, available_gib=480):
    """The defaults of a 4.19 kernel with 512 GiB."""
    defaults = {
        "net.core.somaxconn": 128,
        "net.ipv4.tcp_max_syn_backlog": 2048,
        "net.ipv4.tcp_syncookies": 1,
        "net.ipv4.ip_forward": 1,
        "net.ipv4.neigh.default.gc_thresh3": 1024,
        "net.netfilter.nf_conntrack_count": 300,
        "net.netfilter.nf_conntrack_max": 262144,
        "kernel.pid_max": 98304,
        "kernel.threads-max": 4000000,
        "fs.file-nr": f"{files}\t0\t50000000",
    }
    return {
        **sysctls(defaults),
        "/proc/net/stat/arp_cache": "entries  allocs\n" + f"{neighbours:08x}  0000ffff\n" * 2,
        "/proc/loadavg": f"0.10 0.20 0.30 2/{threads} 97000\n",
        "/proc/meminfo": f"MemTotal: {512 << 20} kB\nMemFree: 1000 kB\nMemAvailable: {available_gib << 20} kB\n",
    }


def interfaces(addresses, default="eno1", mtu=1500):
    """`addresses` gives each interface's address with its prefix, in the kernel's order."""
    files, routes, own, ipv6 = {}, ["Iface Destination Gateway Flags RefCnt Use Metric Mask"], ["127.0.0.1"], ""
    routes += [f"{default} 00000000 0100000A 0003 0 0 100 00000000"] * bool(default)
    for index, (name, text) in enumerate(addresses.items(), 2):
        address = ipaddress.ip_interface(text)
        files.update({f"/sys/class/net/{name}/ifindex": f"{index}\n", f"/sys/class/net/{name}/mtu": f"{mtu}\n"})
        if address.version == 6:
            ipv6 += f"{address.ip.packed.hex()} {index:02x} 40 00 80 {name:>8}\n"
            continue
        network, mask = (int.from_bytes(one.packed, "little") for one in (address.network[0], address.netmask))
        routes.append(f"{name} {network:08X} 00000000 0001 0 0 0 {mask:08X}")
        own.append(address.ip)
    trie = "".join(f"|-- {address}\n /32 host LOCAL\n" for address in own)
    return {**files, "/proc/net/route": "\n".join(routes), "/proc/net/fib_trie": trie, "/proc/net/if_inet6": ipv6}
