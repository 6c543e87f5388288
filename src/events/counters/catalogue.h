/* The event names that this machine offers, whether or not they can be counted. */
#ifndef ERGON_EVENTS_COUNTERS_CATALOGUE_H
#define ERGON_EVENTS_COUNTERS_CATALOGUE_H

#include "events/sysfs.h"

struct catalogue_section {
    const char *kind;
    void (*each)(name_visitor *visit, void *context);
    /* May be NULL. Returns whether the section is empty, with a warning that says why. */
    bool (*obstacle)(char cause[EVENT_NOTE_SIZE]);
    bool numerous; /* too many to show those that do not work */
    bool slow;     /* too slow to try them all */
};

/* Ends with a section whose kind is NULL. */
extern const struct catalogue_section catalogue_sections[];

/* Parses and tries to open one name. Returns false if it is not a whole event, such as a unit mask that needs
 * another beside it. */
bool catalogue_try_open(const char *name, const struct core_pmus *cores, struct event *event);

#endif
