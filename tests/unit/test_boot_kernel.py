"""Which kernel GRUB will start, for the layouts of Debian, openEuler and RHEL."""

import pytest

from plugins.module_utils._driver.boot_kernel import read_boot_kernel
from plugins.module_utils._host.files import HostFiles
from tests.lab.tree import Tree

OLD, NEW = "5.10.0-99.aarch64", "5.10.0-136.aarch64"
HEADER = """
if [ "${next_entry}" ] ; then
   set default="${next_entry}"
else
   set default="DEFAULT"
fi
function load_video {
  insmod all_video
}
"""
MENU = f"""
menuentry 'Linux' --class os $menuentry_id_option 'simple' {{
\tlinux\t/boot/vmlinuz-{NEW} ro
}}
submenu 'Advanced options' $menuentry_id_option 'advanced' {{
\tmenuentry 'Linux (new)' $menuentry_id_option 'new-id' {{
\t\tlinux /vmlinuz-{NEW}
\t}}
\tmenuentry "Linux (old)" --id old-id {{
\t\tlinuxefi /vmlinuz-{OLD}
\t}}
}}
menuentry 'Rescue' {{
\tlinux /vmlinuz-0-rescue-5f
}}
"""


@pytest.fixture
def tree(tmp_path):
    built = Tree(tmp_path)
    for release in (OLD, NEW):
        built.write(f"/lib/modules/{release}/modules.dep", "kernel/fs/xfs.ko: updates/drv_pcie_host.ko\n")
        built.write(f"/boot/loader/entries/5f-{release}.conf", f"title Linux ({release})\nlinux /vmlinuz-{release}\n")
    return built


def read(tree):
    return read_boot_kernel(HostFiles(str(tree.root)))


@pytest.mark.parametrize(
    ("menu", "default", "saved", "expected"),
    [
        (MENU, "0", "saved_entry=1>1", NEW),
        (MENU, "1>1", "", OLD),
        (MENU, "Advanced options>Linux (old)", "", OLD),
        (MENU, "${saved_entry}", "saved_entry=advanced>old-id\nnext_entry=", OLD),
        (MENU, "${saved_entry}", "saved_entry=a kernel that was removed", NEW),
        (MENU, "${saved_entry}", "", NEW),
        (MENU, "0", "next_entry=1>1", OLD),
        (MENU, "Rescue", "", None),
        (MENU, "${chosen_by_a_script}", "", None),
        ("blscfg", "${saved_entry}", f"saved_entry=5f-{OLD}", OLD),
        ("blscfg", "${saved_entry}", f"saved_entry=Linux ({OLD})", OLD),
        ("blscfg", "${saved_entry}", "saved_entry=0", NEW),
    ],
    ids=lambda value: "menu" if value == MENU else None,
)
def test_the_entry_is_chosen_as_grub_does(tree, menu, default, saved, expected):
    tree.write("/boot/grub2/grub.cfg", HEADER.replace("DEFAULT", default) + menu)
    tree.write("/boot/grub2/grubenv", f"# GRUB Environment Block\n{saved}\n####")
    assert read(tree)["next"] == expected


def test_the_menu_on_the_efi_partition_counts_only_under_uefi(tree):
    assert read(tree)["next"] is None
    tree.write("/boot/grub/grub.cfg", MENU)
    tree.write("/boot/efi/EFI/openEuler/grub.cfg", 'set default="1>1"' + MENU)
    assert read(tree)["next"] == NEW
    tree.write("/sys/firmware/efi/systab", "")
    assert read(tree)["next"] == OLD
    tree.write("/boot/efi/EFI/openEuler/grub.cfg", "configfile $prefix/grub.cfg\n")
    assert read(tree)["next"] == NEW


def test_a_module_counts_if_it_is_in_the_index_and_on_disk(tree):
    tree.write(f"/lib/modules/{NEW}/updates/drv_pcie_host.ko", "")
    tree.write(f"/lib/modules/{OLD}/modules.dep", "kernel/a.ko:\n" * 90_000 + "updates/dkms/drv_vpcie.ko.xz: a.ko\n")
    assert read(tree)["with_npu_modules"] == []
    tree.write(f"/lib/modules/{OLD}/updates/dkms/drv_vpcie.ko.xz", "")
    assert read(tree)["with_npu_modules"] == [OLD]
