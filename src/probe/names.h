/* The process's units and paths, each written to the run before its id is used. */
#ifndef ERGON_PROBE_NAMES_H
#define ERGON_PROBE_NAMES_H

#include "probe/intern.h"

/* These two take no lock, and return 0 for what is not known yet. */
uint32_t names_find_unit(const char *name);
uint32_t names_find_path(uint32_t parent, uint32_t unit);

/* Takes no lock. Returns NULL for an id that ergon_name() never gave out. */
struct intern_entry *names_unit_at(uint32_t unit);

uint32_t names_unit_of_path(uint32_t path);

/* The rest need the recorder's lock. The first two return 0 if memory has run out. */
uint32_t names_add_unit(const char *name);
uint32_t names_add_path(uint32_t parent, uint32_t unit);

/* Writes those that the meta file does not have yet. */
void names_record(void);

/* For a forked child, whose meta file will have none. */
void names_forget_recorded(void);

#endif
