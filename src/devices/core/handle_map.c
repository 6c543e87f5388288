#include "devices/core/handle_map.h"

#include <stdlib.h>

#include "base/hash.h"
#include "devices/core/device.h"

#define FIRST_CAPACITY 16

static size_t home_of(const struct table *table, uint64_t key)
{
    return hash_u64(key) & (table->capacity - 1);
}

/* The key's entry, or the empty one where it would go. */
static struct table_entry *probe(const struct table *table, uint64_t key)
{
    size_t at = home_of(table, key);
    while (table->entries[at].value && table->entries[at].key != key)
        at = (at + 1) & (table->capacity - 1);
    return &table->entries[at];
}

static bool grow(struct table *table)
{
    struct table grown = {.count = table->count, .capacity = max_u64(FIRST_CAPACITY, 2 * table->capacity)};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].value)
            *probe(&grown, table->entries[i].key) = table->entries[i];
    free(table->entries);
    *table = grown;
    return true;
}

bool table_put(struct table *table, uint64_t key, void *value)
{
    devices_lock();
    bool has_room = 2 * table->count < table->capacity || grow(table);
    if (has_room) {
        struct table_entry *entry = probe(table, key);
        table->count += !entry->value;
        *entry = (struct table_entry){key, value};
    }
    devices_unlock();
    return has_room;
}

void *table_get(struct table *table, uint64_t key)
{
    devices_lock();
    void *value = table->count ? probe(table, key)->value : NULL;
    devices_unlock();
    return value;
}

/* Later entries move up, so that no search stops at the hole. */
static void remove_at(struct table *table, size_t hole)
{
    size_t mask = table->capacity - 1;
    for (size_t at = (hole + 1) & mask; table->entries[at].value; at = (at + 1) & mask) {
        if (((at - home_of(table, table->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            table->entries[hole] = table->entries[at];
            hole = at;
        }
    }
    table->entries[hole].value = NULL;
    table->count--;
}

void *table_take(struct table *table, uint64_t key)
{
    devices_lock();
    const struct table_entry *entry = table->count ? probe(table, key) : NULL;
    void *value = entry ? entry->value : NULL;
    if (value)
        remove_at(table, (size_t)(entry - table->entries));
    devices_unlock();
    return value;
}

void *table_obtain(struct table *table, uint64_t key, size_t size)
{
    devices_lock();
    void *value = table_get(table, key);
    if (!value && (value = calloc(1, size)) && !table_put(table, key, value)) {
        free(value);
        value = NULL;
    }
    devices_unlock();
    return value;
}

void table_drain(struct table *table, void (*visit)(uint64_t key, void *value))
{
    devices_lock();
    struct table drained = *table;
    *table = (struct table){0};
    devices_unlock();
    for (size_t i = 0; i < drained.capacity; i++)
        if (drained.entries[i].value)
            visit(drained.entries[i].key, drained.entries[i].value);
    free(drained.entries);
}
