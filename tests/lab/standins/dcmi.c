/* A stand-in for libdcmi.so. It reads its chips from the table that "libdcmi.so.state" beside it points to. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAD_PARAMETER = -8001, INTERNAL = -8005, BAD_ID = -8007, UNSUPPORTED = -8255, HANG = 1, CRASH = 2 };
typedef unsigned int u32;
typedef unsigned long long u64;

struct chip_info { char type[32], name[32], version[32]; u32 cores; };
struct chip_info_v2 { struct chip_info base; char npu_name[32]; };
struct board_info { u32 board, pcb, bom, slot; };
struct pcie_info { u32 vendor, subvendor, device, subdevice; int domain; u32 bus, slot, function; char reserved[32]; };
struct hbm_info { u64 size; u32 frequency; u64 used; int temperature; u32 bandwidth; };
struct memory_info { u64 size, available; u32 frequency; u64 page, pages, free_pages; u32 use; char reserved[60]; };
struct pod_info { u32 sdid, size, id, server, chassis, type, reserved[6]; };
struct process_info { int pid; u64 bytes; };

/* Only numbers, in the order of chip_health.dcmi_fields. */
struct signs {
    long slot;
    struct memory { long enabled, single, multi, single_total, multi_total, pages, pending; } ecc[2];
    long hccs_ok, tells_lanes;
    struct { long mode, errors, retries; } link[8];
    long sio[2], pcie[5], causes[3], mhz, rated_mhz, load, celsius, severity, code;
};

static struct chip {
    int card, chip, logic, physical, board, mainboard, pci_id, hbm, component, compatibility, in_pod, detect, codes, pids;
    char name[32], npu_name[32], firmware[64];
    u64 memory, used;
    u32 health, domain, bus, slot, function, code[128];
    struct pod_info pod;
    int pid[64], samples;
    char serial[64];
    struct signs signs;
    int link_numbers;
    u64 link[64];
} chips[64];
static int count, api, has_mcu, ready;
static char driver[64];

static int start(int wanted_api)
{
    Dl_info self;
    char library[PATH_MAX], path[PATH_MAX + 8];
    int outcome;
    if (!dladdr((void *)start, &self) || !realpath(self.dli_fname, library)) return INTERNAL;
    snprintf(path, sizeof path, "%s.state", library);
    FILE *table = fopen(path, "r");
    if (!table || fscanf(table, "%d %d %63s %d", &api, &outcome, driver, &has_mcu) != 4) return INTERNAL;
    for (count = 0; count < 64; count++) {
        struct chip *c = &chips[count];
        if (fscanf(table, "%d %d %d %d %31s %31s %d %d %d %llu %llu %63s %d %d %u %d %d %u %u %u %u %u %u %x %x %x %x %d %d",
                   &c->card, &c->chip, &c->logic, &c->physical, c->name, c->npu_name, &c->board, &c->mainboard,
                   &c->pci_id, &c->memory, &c->used, c->firmware, &c->hbm, &c->component, &c->health,
                   &c->compatibility, &c->in_pod, &c->pod.sdid, &c->pod.size, &c->pod.id, &c->pod.server,
                   &c->pod.chassis, &c->pod.type, &c->domain, &c->bus, &c->slot, &c->function, &c->detect,
                   &c->codes) != 29) break;
        for (int i = 0; i < c->codes; i++) fscanf(table, "%x", &c->code[i]);
        fscanf(table, "%d", &c->pids);
        for (int i = 0; i < c->pids; i++) fscanf(table, "%d", &c->pid[i]);
        fscanf(table, "%63s", c->serial);
        for (size_t i = 0; i < sizeof c->signs / sizeof(long); i++) fscanf(table, "%ld", (long *)&c->signs + i);
        fscanf(table, "%d", &c->link_numbers);
        for (int i = 0; i < c->link_numbers; i++) fscanf(table, "%llu", &c->link[i]);
    }
    fclose(table);
    if (api != wanted_api) return UNSUPPORTED;
    puts("DrvMngGetConsoleLogLevel failed. (g_conLogLevel=3)");
    if (outcome == HANG) sleep(120);
    if (outcome == CRASH) raise(SIGSEGV);
    ready = outcome || !count ? 0 : api;
    return outcome ? outcome : count ? 0 : INTERNAL;
}

int dcmi_init(void) { return start(1); }
int dcmiv2_init(void) { return start(2); }

static struct chip *by_card(int card, int chip)
{
    for (int i = 0; i < count; i++) if (chips[i].card == card && chips[i].chip == chip) return &chips[i];
    return NULL;
}

static struct chip *by_logic(int logic)
{
    for (int i = 0; i < count; i++) if (chips[i].logic == logic) return &chips[i];
    return NULL;
}

/* Each defines a function whose body sees the chip as c. */
#define ENTRY(name, version, lookup, parameters, ...) \
    int name parameters { \
        if (ready != version) return UNSUPPORTED; \
        struct chip *c = lookup; \
        if (!c) return BAD_ID; \
        __VA_ARGS__; \
        return 0; \
    }
#define UNPACK(...) __VA_ARGS__
#define V1(name, rest, ...) ENTRY(dcmi_get_##name, 1, by_card(card, chip), (int card, int chip, UNPACK rest), __VA_ARGS__)
#define V2(name, rest, ...) ENTRY(dcmiv2_get_##name, 2, by_logic(id), (int id, UNPACK rest), __VA_ARGS__)
#define BOTH(v1, v2, rest, ...) V1(v1, rest, __VA_ARGS__) V2(v2, rest, __VA_ARGS__)

int dcmi_get_card_list(int *n, int *list, int length)
{
    if (ready != 1) return UNSUPPORTED;
    *n = 0;
    for (int i = 0; i < count && *n < length; i++) if (!*n || list[*n - 1] != chips[i].card) list[(*n)++] = chips[i].card;
    return 0;
}

int dcmiv2_get_device_list(int *list, int *n, int length)
{
    if (ready != 2) return UNSUPPORTED;
    for (*n = 0; *n < count && *n < length; ++*n) list[*n] = chips[*n].logic;
    return 0;
}

int dcmi_get_device_num_in_card(int card, int *n)
{
    *n = 0;
    for (int i = 0; i < count; i++) if (chips[i].card == card) *n = chips[i].chip + 1;
    if (!*n) return BAD_ID;
    *n += has_mcu;
    return 0;
}

int dcmi_get_device_type(int card, int chip, int *type) { *type = by_card(card, chip) ? 0 : 1; return 0; }
int dcmi_get_driver_version(char *text, u32 length) { snprintf(text, length, "%s", driver); return 0; }
int dcmiv2_get_driver_version(char *text, u32 length) { return dcmi_get_driver_version(text, length); }

ENTRY(dcmi_get_device_logic_id, 1, by_card(card, chip), (int *out, int card, int chip), *out = c->logic)
ENTRY(dcmi_get_device_phyid_from_logicid, 1, by_logic(logic), (u32 logic, u32 *out), *out = c->physical)
V2(chip_phy_id_by_dev_id, (u32 *out), *out = c->physical)
V2(device_type, (int *out), *out = 0)

static void describe(const struct chip *c, struct chip_info *out)
{
    *out = (struct chip_info){.type = "Ascend", .version = "V1", .cores = 20};
    strcpy(out->name, c->name);
}

V1(device_chip_info, (struct chip_info *out), describe(c, out))
BOTH(device_chip_info_v2, device_chip_info, (struct chip_info_v2 *out),
     memset(out, 0, sizeof *out); describe(c, &out->base); if (strcmp(c->npu_name, "-")) strcpy(out->npu_name, c->npu_name))
BOTH(device_board_info, device_board_info, (struct board_info *out), *out = (struct board_info){c->board, 1, 1, c->physical})
BOTH(mainboard_id, mainboard_id, (u32 *out), if (c->mainboard < 0) return UNSUPPORTED; *out = c->mainboard)
BOTH(device_health, device_health, (u32 *out), *out = c->health)
BOTH(device_compatibility, device_compatibility, (int *out), *out = c->compatibility)
BOTH(device_errorcode_v2, device_error_code_list, (int *n, u32 *list, u32 length),
     if (length < 128) return BAD_PARAMETER; memcpy(list, c->code, sizeof c->code); *n = c->codes)
BOTH(device_pcie_info_v2, device_pcie_info, (struct pcie_info *out),
     if (c->domain == UINT_MAX) return UNSUPPORTED;
     *out = (struct pcie_info){0x19e5, 0x19e5, c->pci_id, 0x100, c->domain, c->bus, c->slot, c->function, ""})
BOTH(device_hbm_info, device_hbm_info, (struct hbm_info *out),
     if (!c->hbm) return UNSUPPORTED; *out = (struct hbm_info){c->memory, 1600, c->used, 40, 0})
V1(device_network_health, (int *out), if (c->detect < 0) return UNSUPPORTED; *out = c->detect)
V1(device_memory_info_v3, (struct memory_info *out),
   *out = (struct memory_info){.size = c->hbm ? 0 : c->memory, .available = c->hbm ? 0 : c->memory - c->used})
/* Like the real one, it writes 64 entries and takes no capacity. */
BOTH(device_resource_info, device_proc_mem_info, (struct process_info *list, int *n),
     if (c->pids < 0) return INTERNAL;
     for (int i = 0; i < 64; i++) list[i] = (struct process_info){c->pid[i], 1 << 30}; *n = c->pids)
static int signs_info(struct chip *c, int command, u32 subcommand, void *out, u32 size);
BOTH(device_info, device_info, (int command, u32 subcommand, struct pod_info *out, u32 *size),
     if (command != 12) return signs_info(c, command, subcommand, out, *size);
     if (subcommand != 1 || *size != sizeof *out) return BAD_PARAMETER;
     if (!c->in_pod) return UNSUPPORTED; *out = c->pod)
BOTH(device_component_static_version, device_component_static_version, (int component, char *text, u32 length),
     if (component != c->component) return UNSUPPORTED; snprintf(text, length, "%s", c->firmware))
BOTH(device_die_v2, device_die_id, (int kind, u32 *out), for (int i = 0; i < 5; i++) out[i] = kind + 16 * c->physical + i)

/* The signs of health. Each may fail. */
#define SIGNS struct signs *s = &c->signs; if (s->code) return s->code
struct label { char product[256], model[256], maker[256], date[256], serial[256]; };
struct ecc_info { int enabled; u32 single, multi, single_total, multi_total, single_pages, multi_pages; };
struct record_type { int kind, memory; };
struct lane_info { u32 links, entries[16], reserved[16]; };
struct event {
    int type;
    struct { u32 id; unsigned short device; unsigned char node[4], severity, assertion; int serials[2]; u64 time; char text[320]; } dms;
};

static int signs_info(struct chip *c, int command, u32 subcommand, void *out, u32 size)
{
    SIGNS;
    u32 *words = out;
    int is_duo = s->link[0].mode >= 0, has_hccs = is_duo || s->link[7].mode >= 0;
    memset(out, 0, size);
    if (command == 8 && subcommand == 9 && size == 8) {
        if (s->causes[0] < 0) return UNSUPPORTED;
        *(u64 *)out = s->causes[c->samples++ % 3];
    } else if (command == 16 && (!has_hccs || (is_duo && subcommand < 2))) {
        return UNSUPPORTED;
    } else if (command == 16 && subcommand == 0 && size == 12) {
        for (int i = 0; i < 8; i++) words[0] |= s->link[i].mode >= 0 && s->link[i].mode != 2;
        words[1] = s->hccs_ok ? 3 : 1;
    } else if (command == 16 && subcommand == 1 && size == sizeof(struct lane_info)) {
        struct lane_info *lanes = out;
        if (!s->tells_lanes) return UNSUPPORTED;
        for (int i = 0, packed = 0; i < 8; i++) {
            if (s->link[i].mode < 0) continue;
            lanes->links |= 1 << i;
            lanes->entries[packed++] = s->link[i].mode << 9 | (int[]){0, 1, 15, 3}[s->link[i].mode] << 1 | 1;
        }
    } else if (command == 16 && subcommand == 3 && size == 512) {
        for (int i = 0; i < 8; i++) words[32 + i] = s->link[i].errors, words[48 + i] = s->link[i].retries;
    } else if (command == 16 && subcommand == 5 && size == 1024 && strcmp(driver, "25") > 0) {
        for (int i = 0; i < 8; i++) ((u64 *)out)[32 + i] = s->link[i].errors, ((u64 *)out)[48 + i] = s->link[i].retries;
    } else if (command == 55 && subcommand == 1 && size == 148) {
        if (s->pcie[0] < 0 || !c->hbm) return UNSUPPORTED;
        for (int i = 0; i < 5; i++) words[i] = s->pcie[i];
    } else if (command == 56 && subcommand == 0 && size == 12) {
        if (s->sio[0] < 0) return UNSUPPORTED;
        for (int i = 0; i < 2; i++) ((unsigned short *)out)[i] = s->sio[i];
    } else {
        return BAD_PARAMETER;
    }
    return 0;
}

#define OF_CARD(v1, v2, rest, ...) \
    ENTRY(dcmi_get_##v1, 1, by_card(card, 0), (int card, UNPACK rest), __VA_ARGS__) V2(v2, rest, __VA_ARGS__)
#define MEMORY(type) if ((type != 0 && type != 2) || s->ecc[type / 2].enabled < 0) return UNSUPPORTED; \
    struct memory *m = &s->ecc[type / 2]

OF_CARD(card_elabel_v2, device_elabel_info, (struct label *out),
        SIGNS; *out = (struct label){"IT21PDHD", "NA", "Huawei"}; strcpy(out->serial, c->serial))
OF_CARD(card_pcie_slot, device_pcie_slot_id, (int *out), SIGNS; *out = s->slot)
V2(device_ub_slot_id, (int *out), SIGNS; *out = s->slot)
BOTH(device_ecc_info, device_ecc_info, (int type, struct ecc_info *out), SIGNS; MEMORY(type);
     *out = (struct ecc_info){m->enabled, m->single, m->multi, m->single_total, m->multi_total, 0, m->pages})
BOTH(multi_ecc_record_info_v2, multi_ecc_record_info, (struct record_type type, u32 *n, char *records),
     SIGNS; MEMORY(type.memory); if (type.kind != 2) return UNSUPPORTED; memset(records, 0, 64 * 28); *n = m->pages + m->pending)
BOTH(device_frequency, device_frequency, (int type, u32 *out),
     SIGNS; if (type != 7 && type != 9) return UNSUPPORTED; *out = type == 7 ? s->mhz : s->rated_mhz)
BOTH(device_utilization_rate, device_utilization_rate, (int type, u32 *out), SIGNS; *out = type == 2 ? s->load : 0)
BOTH(device_temperature, device_temperature, (int *out), SIGNS; *out = s->celsius)
V1(device_pcie_error_cnt, (u32 *out), SIGNS; if (c->hbm) return UNSUPPORTED;
   memcpy(out, (u32[12]){[5] = s->pcie[0], s->pcie[1], 1, 1, 1, s->pcie[2], s->pcie[3]}, 48))
V2(device_current_fault_event, (struct event *list, int length, int *n), SIGNS;
   for (*n = 0; *n < c->codes && *n < length; ++*n) list[*n] = (struct event){.dms = {.id = c->code[*n], .severity = s->severity}})

/* The links, in the order of hccn_health.dcmi_fields. */
#define LINKS if (!c->link_numbers) return UNSUPPORTED
struct packet_stats { u64 counts[48]; long seconds, microseconds; char reserved[64]; };
struct extra_stats { u64 counts[11]; double rate; };
struct ub_status { int chip, ports[36]; };
struct ub_place { int die, port; };
struct ub_stats { u32 port, is_uboe; u64 others[35], last[5], uboe[8]; char reserved[128]; };

V1(netdev_pkt_stats_info, (int port, struct packet_stats *out), LINKS; if (port) return BAD_PARAMETER;
   *out = (struct packet_stats){.seconds = 1}; memcpy(out->counts, c->link, sizeof out->counts))
V1(extra_statistics_info, (int port, struct extra_stats *out), LINKS; if (port) return BAD_PARAMETER;
   out->rate = 0; memcpy(out->counts, c->link + 48, sizeof out->counts))
V2(ub_port_link_status, (struct ub_status *out), LINKS;
   *out = (struct ub_status){1}; for (int i = 0; i < c->link_numbers; i += 7) out->ports[c->link[i]] = c->link[i + 1])
V2(port_pkt_stats_info, (struct ub_place *place, struct ub_stats *out), LINKS;
   *out = (struct ub_stats){place->port};
   for (int i = 0; i < c->link_numbers; i += 7) if (c->link[i] == place->port) memcpy(out->last, c->link + i + 2, sizeof out->last))
