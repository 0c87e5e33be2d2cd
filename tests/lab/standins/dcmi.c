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

static struct chip {
    int card, chip, logic, physical, board, mainboard, pci_id, hbm, component, compatibility, in_pod, detect, codes, pids;
    char name[32], npu_name[32], firmware[64];
    u64 memory, used;
    u32 health, domain, bus, slot, function, code[128];
    struct pod_info pod;
    int pid[64];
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
     for (int i = 0; i < 64; i++) list[i] = (struct process_info){c->pid[i], 1 << 30}; *n = c->pids)
BOTH(device_info, device_info, (int command, u32 subcommand, struct pod_info *out, u32 *size),
     if (command != 12 || subcommand != 1 || *size != sizeof *out) return BAD_PARAMETER;
     if (!c->in_pod) return UNSUPPORTED; *out = c->pod)
BOTH(device_component_static_version, device_component_static_version, (int component, char *text, u32 length),
     if (component != c->component) return UNSUPPORTED; snprintf(text, length, "%s", c->firmware))
BOTH(device_die_v2, device_die_id, (int kind, u32 *out), for (int i = 0; i < 5; i++) out[i] = kind + 16 * c->physical + i)
