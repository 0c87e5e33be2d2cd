"""Which changes are signs of wear. Corrected errors, pauses and retries come with load, and are not."""

from __future__ import annotations

# Half of the light. Heat and a module's own error of measurement move a reading by less.
DIM_DB = 3
# Pages that a chip has given up for good.
LASTING = ("hbm_isolated_pages", "ddr_isolated_pages")
# Each counter of wear, with the least rise that is more than a stray error or a reboot.
WEAR = {
    **dict.fromkeys((*LASTING, "hbm_uncorrected", "ddr_uncorrected"), 1),
    **dict.fromkeys(("link_downed", "link_error_recovery"), 3),
    **dict.fromkeys(("hccs_errors", "sio_errors", "pcie_errors", "symbol_error", "port_rcv_errors"), 10),
    **dict.fromkeys(("mac_rx_fcs_err_pkt_num", "cw_uncorrect_cnt", "crc_error_sum"), 10),
}
