"""What like hosts should have in common. A new item is one row, or one name in a row.

Paths are separated by spaces, and may have wildcards. A section's name is the first word or two of its items' names.
"""

from __future__ import annotations

from typing import NamedTuple


class Values(NamedTuple):
    """Each of these files in the folder holds one value."""

    section: str
    folder: str
    paths: str


class Lines(NamedTuple):
    """Each match in these files is an item. The groups are its name and its value."""

    section: str
    paths: str
    pattern: str


class Entries(NamedTuple):
    """Each of these paths whose last name matches is an item. The groups are its name and its value."""

    section: str
    paths: str
    pattern: str


_ANY_LINE = r"^[ \t]*([^#;\s][^=\n]*)=?([^#\n]*)"
_LOGIN_FILES = "/etc/environment /etc/profile /etc/profile.d/*.sh /etc/*bashrc /root/.bashrc /etc/nccl.conf"
_VARIABLE = r"(?:HCCL|ASCEND|ACL|ATB|NCCL|UCX|MC|GLOO|OMP|GOMP|PYTORCH|TORCH|TASK_QUEUE|CPU_AFFINITY|VLLM|LD)_\w+"
# These name the host's own disks, place or boot entry.
_OWN_ARGUMENT = r"(?:BOOT_IMAGE|BOOTIF|initrd|root|resume|ip|hostname|rd\.(?:lvm|luks|md)\S*|systemd\.machine_id)="
_OWN_VARIABLE = r"HCCL_LOGIC_SUPERPOD_ID|NCCL_HOSTID"
_TOML_KEY = r"root|oom_score|SystemdCgroup|snapshotter|default_runtime\w*|sandbox_image|enable_cdi|cgroup_manager"
_UNIT_LINE = r"^(Limit\w+|TasksMax|Memory\w+|CPU\w+|Delegate|ExecStart)=(.+)"
_KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet /etc/sysconfig/kubelet"
_PYTHON = "/usr/lib*/python3*/*-packages/*.dist-info /usr/local/lib*/python3*/*-packages/*.dist-info"
_FRAMEWORK = r"(?:torch|mindspore|vllm|triton|deepspeed|megatron|mooncake|mpi4py)\w*|transformers|numpy|ray|te|hccl"

ITEMS = (
    Values("machine", "/sys/class/dmi/id", "product_name board_name bios_version"),
    Values("CPU", "/sys/devices/system/cpu", "smt/active isolated cpuidle/current_driver"),
    Values("CPU", "/sys/devices/system/cpu/cpu0", "microcode/version cpufreq/scaling_governor"),
    Lines("system", "/etc/os-release", r"^(PRETTY_NAME)=(.*)"),
    Lines("system", "/proc/meminfo", r"^(HugePages_Total|Hugepagesize):(.*)"),
    Values("system", "/sys/kernel/mm", "transparent_hugepage/*enabled transparent_hugepage/defrag"),
    Values("system", "/sys/devices/system/clocksource/clocksource0", "current_clocksource"),
    Values("system", "/sys", "fs/selinux/enforce kernel/security/lockdown"),
    Values("system", "/etc", "tuned/active_profile ld.so.preload"),
    Lines("account", "/etc/passwd /etc/group", r"^(HwHiAiUser|HwDmUser|HwBaseUser|slurm|munge):[^:\n]*:([\d:]*\d)"),
    Values("kernel", "/proc/sys/kernel", "osrelease"),
    Lines("kernel argument", "/proc/cmdline", rf'(?<!\S)(?!{_OWN_ARGUMENT})([^\s=]+)=?((?:"[^"]*"|\S)*)'),
    Values("module", "/sys/module", "drv_*/parameters/* asdrv_*/parameters/* ascend_*/parameters/*"),
    Values("module", "/sys/module", "mlx*/parameters/* ib_*/parameters/* hns*/parameters/* hinic*/parameters/*"),
    Values(
        "module", "/sys/module", "rdma_*/parameters/* nvidia*/parameters/* nvme_core/parameters/* vfio*/parameters/*"
    ),
    Values("module", "/sys/module", "pcie_aspm/parameters/policy intel_idle/parameters/max_cstate"),
    Lines("modprobe.d", "/etc/modprobe.d/*.conf", r"^[ \t]*((?:options|blacklist)[ \t]+\S+)(.*)"),
    Values("sysctl", "/proc/sys", "vm/swappiness vm/overcommit_* vm/max_map_count vm/zone_reclaim_mode"),
    Values(
        "sysctl", "/proc/sys", "vm/dirty_*ratio vm/vfs_cache_pressure vm/panic_on_oom vm/nr_hugepages vm/compaction_*"
    ),
    Values("sysctl", "/proc/sys", "kernel/numa_balancing kernel/pid_max kernel/shm[am]* kernel/sem"),
    Values("sysctl", "/proc/sys", "kernel/randomize_va_space kernel/yama/ptrace_scope"),
    Values("sysctl", "/proc/sys", "fs/nr_open fs/aio-max-nr fs/inotify/max_user_instances"),
    Values("sysctl", "/proc/sys", "net/core/somaxconn net/core/[rw]mem_* net/core/netdev_max_backlog"),
    Values("sysctl", "/proc/sys", "net/ipv4/ip_forward net/ipv4/ip_local_* net/ipv4/neigh/default/gc_thresh3"),
    Values("sysctl", "/proc/sys", "net/ipv4/tcp_[rw]mem net/ipv4/tcp_max_syn_backlog net/ipv4/tcp_tw_re*"),
    Values("sysctl", "/proc/sys", "net/ipv4/tcp_syncookies net/ipv4/tcp_timestamps net/ipv4/tcp_ecn"),
    Values("sysctl", "/proc/sys", "net/ipv4/tcp_congestion_control net/ipv4/tcp_keepalive_time"),
    Values("sysctl", "/proc/sys", "net/ipv4/tcp_fin_timeout net/ipv4/tcp_sack net/ipv4/tcp_mtu_probing"),
    Values("sysctl", "/proc/sys", "net/ipv4/tcp_syn_retries net/ipv4/tcp_retries2 net/ipv4/tcp_window_scaling"),
    Values("sysctl", "/proc/sys", "net/ipv4/conf/all/rp_filter net/ipv4/conf/all/arp_[aif]*"),
    Values("sysctl", "/proc/sys", "net/ipv6/conf/all/disable_ipv6"),
    Lines("saved sysctl", "/etc/sysctl.conf /etc/sysctl.d/*.conf", _ANY_LINE),
    Lines(
        "limit",
        "/etc/security/limits.conf /etc/security/limits.d/*.conf",
        r"^[ \t]*([^#\s][^#\n]*)[ \t]([\w-]+)[ \t\r]*(?:#|$)",
    ),
    Lines("limit", "/etc/systemd/system.conf /etc/systemd/system.conf.d/*.conf", r"^(Default(?:Limit|Tasks)\w+)=(.*)"),
    # JSON in a variable may hold passwords under any name.
    Lines("variable", _LOGIN_FILES, rf"^[ \t]*(?:export\s+)?(?!{_OWN_VARIABLE})({_VARIABLE})=((?:\$\{{|[^{{#\n])*)"),
    Lines("variable", _LOGIN_FILES, r"^[ \t]*(?:export\s+)?((?i:https?_proxy))=(\S*)"),
    Lines("login script", _LOGIN_FILES, r"^[^#\n]*?(?:source|\.)[ \t]+(\S*set_?env\.(?:ba)?sh)()"),
    Entries("Python package", _PYTHON, rf"(?i)({_FRAMEWORK})-(.*)\.dist-info"),
    Entries("loader file", "/etc/ld.so.conf.d/*.conf", "(.*)()"),
    Entries("enabled unit", "/etc/systemd/system/*.target.wants/*", r"(?!snap|(?:serial-)?getty)(.*)()"),
    Lines("driver setting", "/etc/custom_op.cfg /etc/op_timeout.cfg", _ANY_LINE),
    Lines("container mount", "/etc/ascend-docker-runtime.d/base.list", _ANY_LINE),
    Lines("Docker", "/etc/systemd/system/docker.service.d/*.conf", _UNIT_LINE),
    Lines("containerd", "/etc/systemd/system/containerd.service.d/*.conf", _UNIT_LINE),
    Lines("containerd", "/etc/containerd/config.toml", rf"^[ \t]*({_TOML_KEY})[ \t]*=([^#\n]*)"),
    Lines("CRI-O", "/etc/crio/crio.conf /etc/crio/crio.conf.d/*", rf"^[ \t]*({_TOML_KEY})[ \t]*=([^#\n]*)"),
    Lines("Podman", "/etc/containers/containers.conf", r"^[ \t]*(runtime|cgroup_manager|\w+_limit)[ \t]*=([^#\n]*)"),
    Lines("kubelet", "/var/lib/kubelet/config.yaml", r"^(?!providerID|podCIDR)(\w+): +(?!0s\s*$)([^#\n]+)"),
    Lines("kubelet", _KUBELET_FLAGS, r'(--(?!node|host|provider)[\w-]+)=([^\s"]*)'),
    Lines("slurmd", "/etc/systemd/system/slurmd.service.d/*.conf", _UNIT_LINE),
)

PACKAGES = (
    r"(?i:ascend|mlnx-ofed-k|mlnx-ofa).*|rdma-core|libibverbs1?|ibverbs-providers|ucx|libucx0|openmpi(?:-bin)?|mpich"
    r"|libnccl2?|glibc|libc6|libstdc\+\+6?|libgomp1?|gcc|python3|systemd|dkms|docker(?:-ce|-engine|\.io)?|moby-engine"
    r"|containerd(?:\.io)?|runc|crun|podman|cri-o|iSulad|kubelet|slurm(?:-slurmd|d)?|munge|firewalld|nfs-(?:utils|common)"
)
# The kernel loads these when a container, its volume, a firewall rule, a tool or a console first needs them.
ON_DEMAND_MODULES = (
    r"(?:nf|nft|nfnetlink|xt|ipt|ip6t|ip_vs|ip_set|sch|cls|act|nls|crypto|algif|af|snd|usb|hid|ipmi)(?:_\w+)?"
    r"|(?:ip|ip6|arp|eb)_?tables?\w*|x_tables|\w+_diag|\w+_tunnel|tunnel[46]|xfrm\w*|veth|bridge|br_netfilter|stp|llc|tun"
    r"|tap|vxlan|ipip|dummy|8021q|garp|mrp|macvlan|ipvlan|sctp|tls|overlay|loop|fuse|squashfs|isofs|udf|cdrom|sr_mod|uas"
    r"|usbhid|joydev|input_leds|evdev|cdc_\w+|usbnet|mii|binfmt_misc|msr|cpuid|configs|rfkill|cfg80211|mst_pci\w*"
    r"|nfs\w*|rpcsec_gss_krb5|auth_rpcgss|dns_resolver|lockd|grace|fscache|netfs|btrfs|ufs|qnx4|hfs\w*|minix|ntfs\w*"
    r"|rbd|nbd|ceph|libceph|cifs\w*|\w*iscsi\w*|dm_\w+|wireguard|geneve|openvswitch"
    r"|msdos|v?fat|jfs|xor\w*|raid6_pq|zstd\w*|\w*crc\w*|blake2\w+|\w+_generic|echainiv|seqiv|authenc"
)
