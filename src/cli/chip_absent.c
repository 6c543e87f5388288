/* Takes the place of chip.c in a build without NVIDIA's headers. */
#include "cli/chip.h"

#include "base/log.h"
#include "devices/cuda_entry.h"

bool chip_print_groups(const char *chip, const struct event_list *list)
{
    (void)list;
    log_message("cannot use --chip %s: " CUDA_NOT_BUILT, chip);
    return false;
}

bool chip_list(const char *chip, const char *pattern, bool all,
               bool (*matches)(const char *pattern, const char *name))
{
    (void)pattern;
    (void)all;
    (void)matches;
    return chip_print_groups(chip, NULL);
}
