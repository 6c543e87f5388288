/* --chip: an NVIDIA chip's metrics and groups, with no GPU. `chip` is as the user typed it, and each call
 * returns false having said why. */
#ifndef ERGON_CLI_NVIDIA_CHIP_H
#define ERGON_CLI_NVIDIA_CHIP_H

#include "events/event.h"

/* `pattern` may be NULL. */
bool chip_list(const char *chip, const char *pattern, bool all,
               bool (*matches)(const char *pattern, const char *name));

/* Prints the groups in which the chip would count the events that are left for a device. */
bool chip_print_groups(const char *chip, const struct event_list *list);

#endif
