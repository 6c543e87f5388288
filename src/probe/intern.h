/* Numbers byte strings from 1. Look-ups take no lock and never fault; nothing is ever freed. */
#ifndef ERGON_PROBE_INTERN_H
#define ERGON_PROBE_INTERN_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct intern_entry {
    struct intern_entry *next; /* in order of id */
    uint64_t hash;
    _Atomic uint64_t word; /* for the table's user; it starts as 0 */
    uint32_t id;
    uint32_t length;
    char key[]; /* followed by a 0 */
};

/* Zero it to start. */
struct intern_table {
    struct intern_index *_Atomic index;
    struct intern_entry *first;
    struct intern_entry *last;
    char *arena_end;
    size_t arena_left;
};

/* Returns the key's id, or 0. */
uint32_t intern_find(const struct intern_table *table, const void *key, size_t length);

/* Returns NULL for an id that was never given out. Takes no lock. */
struct intern_entry *intern_at(const struct intern_table *table, uint32_t id);

/* Returns the id of the key, which is added if new, or 0 if memory has run out. One thread at a time. */
uint32_t intern_add(struct intern_table *table, const void *key, size_t length);

/* In a forked child, completes an intern_add() that another thread of the parent was in. */
void intern_finish_add(struct intern_table *table);

#endif
