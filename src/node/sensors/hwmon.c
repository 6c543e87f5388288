/* The energy inputs of hardware monitoring chips. Power inputs are left out: they miss what lies between. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "node/sensors/amd.h"
#include "node/sensors/sensor_file.h"

#define NAME_SIZE 64
#define PART_SIZE (2 * NAME_SIZE + 32)

struct chip {
    const char *directory;
    char name[NAME_SIZE];
    char pci_address[NAME_SIZE]; /* or empty */
};

static void find_pci_address(struct chip *chip)
{
    static const char shape[] = "xxxx:xx:xx.x";
    char link[PATH_MAX];
    char target[PATH_MAX];
    if (file_path(link, "%s/device", chip->directory) != 0 || !realpath(link, target))
        return;
    const char *name = strrchr(target, '/') + 1;
    for (size_t i = 0; i < sizeof shape; i++)
        if (shape[i] == 'x' ? !isxdigit((unsigned char)name[i]) : name[i] != shape[i])
            return;
    text_copy(chip->pci_address, sizeof chip->pci_address, name);
}

/* Intel's drivers: i915 has a chip for the card and one for each tile, and xe labels its inputs. */
static bool describe_card(const struct chip *chip, const char *label, struct sensor_channel *channel,
                          char *part)
{
    uint64_t tile = 0;
    bool is_tile = sensor_number_after(chip->name, "i915_gt", &tile) != NULL;
    bool is_card = !strcmp(chip->name, "i915") || !strcmp(chip->name, "xe") || !strcmp(chip->name, "amdgpu");
    if (!*chip->pci_address || (!is_tile && !is_card))
        return false;
    bool is_package = !strcmp(label, "pkg");
    channel->pci_address = chip->pci_address;
    channel->domain = is_tile || is_package ? DOMAIN_IN_CARD : DOMAIN_CARD;
    if (is_tile)
        snprintf(part, PART_SIZE, "tile-%u", (unsigned)tile);
    else
        text_copy(part, PART_SIZE, is_package ? "package" : "");
    return true;
}

/* A part becomes a metric's name, so it is kept to one plain word. */
static void describe_unknown(const struct chip *chip, const char *label, uint64_t input, char *part)
{
    if (*label)
        snprintf(part, PART_SIZE, "%s-%s", chip->name, label);
    else
        snprintf(part, PART_SIZE, "%s-%u", chip->name, (unsigned)input);
    for (; *part; part++)
        *part = isalnum((unsigned char)*part) ? (char)tolower((unsigned char)*part) : '-';
}

static void add_input(const struct chip *chip, const char *file_name)
{
    uint64_t input = 0;
    const char *rest = sensor_number_after(file_name, "energy", &input);
    if (!rest || strcmp(rest, "_input") != 0)
        return;
    char label[NAME_SIZE];
    file_read_text(label, sizeof label, "%s/energy%u_label", chip->directory, (unsigned)input);
    /* AMD's driver has an input for every core, each of which would interrupt that core. */
    if (text_starts_with(label, "Ecore"))
        return;

    char part[PART_SIZE];
    uint64_t package = 0;
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_ENERGY, .part = part, .name = "energy"},
        .domain = DOMAIN_UNKNOWN,
    };
    if (sensor_number_after(label, "Esocket", &package)) {
        channel.domain = DOMAIN_PACKAGE;
        channel.package = (uint32_t)package;
        snprintf(part, sizeof part, "package-%u", channel.package);
    } else if (!describe_card(chip, label, &channel, part)) {
        describe_unknown(chip, label, input, part);
    }
    struct sensor_file *file = sensor_file_find("%s/%s", chip->directory, file_name);
    if (file)
        sensor_add_channel(&channel, file);
}

static void add_chip(const char *directory)
{
    struct chip chip = {.directory = directory};
    if (file_read_text(chip.name, sizeof chip.name, "%s/name", directory) <= 0)
        text_copy(chip.name, sizeof chip.name, "hwmon");
    find_pci_address(&chip);
    uint64_t energy_uj = 0;
    if (!strcmp(chip.name, "amdgpu") && amd_find_die(chip.pci_address, sizeof chip.pci_address) &&
        sensor_number_in(directory, "energy1_input", &energy_uj) && !energy_uj)
        return;
    for (struct sensor_entry file = sensor_list("%s", directory); sensor_next(&file);)
        add_input(&chip, file.name);
}

static void open_hwmon(void)
{
    for (struct sensor_entry chip = sensor_list("%s/class/hwmon", sensor_root()); sensor_next(&chip);)
        add_chip(chip.path);
}

const struct sensor sensor_hwmon = {
    .name = "hwmon",
    .open = open_hwmon,
    .read = sensor_file_read,
    .has_independent_channels = true,
};
