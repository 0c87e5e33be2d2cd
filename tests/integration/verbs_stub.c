/* Makes libibverbs list the HCAs that STUB_HCAS names. None of them can be opened. */
#include <stdlib.h>
#include <string.h>

struct device { void *operations[2]; int node_type, transport_type; char name[64], rest[576]; };

struct device **ibv_get_device_list(int *count)
{
    struct device **list = calloc(65, sizeof *list);
    char *names = strdup(getenv("STUB_HCAS"));
    int found = 0;
    for (char *name = strtok(names, ","); name && found < 64; name = strtok(NULL, ",")) {
        list[found] = calloc(1, sizeof **list);
        strncpy(list[found++]->name, name, 63);
    }
    if (count) *count = found;
    return list;
}

void ibv_free_device_list(struct device **list) { free(list); }
const char *ibv_get_device_name(struct device *device) { return device->name; }
void *ibv_open_device(struct device *device) { (void)device; return NULL; }
