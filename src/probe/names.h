/* The process's units and paths, each written to the run before its id is used. */
#ifndef ERGON_PROBE_NAMES_H
#define ERGON_PROBE_NAMES_H

#include <stdbool.h>

#include "base/util.h"
#include "probe/intern.h"

/* These two take no lock, and return 0 for what is not known yet. */
uint32_t names_find_unit(const char *name);
uint32_t names_find_path(uint32_t parent, uint32_t unit);

/* Takes no lock. Returns NULL for an id that ergon_name() never gave out. */
struct intern_entry *names_unit_at(uint32_t unit);

uint32_t names_unit_of_path(uint32_t path);

/* A forked child has all of its parent's ids, and may use few. If they are many, it writes each only before
 * it first uses it. */
struct inherited_ids {
    uint32_t count;
    _Atomic uint64_t *written; /* a bit for each, by its id less 1 */
};

extern struct inherited_ids names_inherited_units __attribute__((visibility("hidden")));
extern struct inherited_ids names_inherited_paths __attribute__((visibility("hidden")));

ALWAYS_INLINE bool names_may_use(const struct inherited_ids *ids, uint32_t id)
{
    uint32_t bit = id - 1;
    return bit >= ids->count ||
           atomic_load_explicit(&ids->written[bit / 64], memory_order_acquire) >> bit % 64 & 1;
}

/* Whether a record may have the id without names_record_unit() or names_record_path(). They take no lock. */
#define names_unit_is_recorded(unit) names_may_use(&names_inherited_units, unit)
#define names_path_is_recorded(path) names_may_use(&names_inherited_paths, path)

/* Whether that is so of every id, for good. */
static inline bool names_are_all_recorded(void)
{
    return !names_inherited_units.count && !names_inherited_paths.count;
}

/* The rest need the recorder's lock. The first two return 0 if memory has run out. */
uint32_t names_add_unit(const char *name);
uint32_t names_add_path(uint32_t parent, uint32_t unit);

/* Once there is a meta file. */
void names_start_recording(void);

void names_record_unit(uint32_t unit);

/* With its units and its parents. */
void names_record_path(uint32_t path);

/* Writes the process's own that the meta file does not have yet. */
void names_record(void);

/* For a forked child, whose meta file will have none. */
void names_forget_recorded(void);

#endif
