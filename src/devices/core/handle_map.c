#include "devices/core/handle_map.h"

#include <stdlib.h>

#include "base/hash.h"
#include "devices/core/device.h"

#define FIRST_CAPACITY 16

static size_t home_of(const struct handle_map *map, uint64_t key)
{
    return hash_u64(key) & (map->capacity - 1);
}

/* The key's entry, or the empty one where it would go. */
static struct handle_map_entry *probe(const struct handle_map *map, uint64_t key)
{
    size_t at = home_of(map, key);
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static bool grow(struct handle_map *map)
{
    struct handle_map grown = {.count = map->count, .capacity = max_u64(FIRST_CAPACITY, 2 * map->capacity)};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *probe(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

bool handle_map_put(struct handle_map *map, uint64_t key, void *value)
{
    devices_lock();
    bool has_room = 2 * map->count < map->capacity || grow(map);
    if (has_room) {
        struct handle_map_entry *entry = probe(map, key);
        map->count += !entry->value;
        *entry = (struct handle_map_entry){key, value};
    }
    devices_unlock();
    return has_room;
}

void *handle_map_get(struct handle_map *map, uint64_t key)
{
    devices_lock();
    void *value = map->count ? probe(map, key)->value : NULL;
    devices_unlock();
    return value;
}

/* Later entries move up, so that no search stops at the hole. */
static void remove_at(struct handle_map *map, size_t hole)
{
    size_t mask = map->capacity - 1;
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
}

void *handle_map_take(struct handle_map *map, uint64_t key)
{
    devices_lock();
    const struct handle_map_entry *entry = map->count ? probe(map, key) : NULL;
    void *value = entry ? entry->value : NULL;
    if (value)
        remove_at(map, (size_t)(entry - map->entries));
    devices_unlock();
    return value;
}

void *handle_map_obtain(struct handle_map *map, uint64_t key, size_t size)
{
    devices_lock();
    void *value = handle_map_get(map, key);
    if (!value && (value = calloc(1, size)) && !handle_map_put(map, key, value)) {
        free(value);
        value = NULL;
    }
    devices_unlock();
    return value;
}

void handle_map_drain(struct handle_map *map, void (*visit)(uint64_t key, void *value))
{
    devices_lock();
    struct handle_map drained = *map;
    *map = (struct handle_map){0};
    devices_unlock();
    for (size_t i = 0; i < drained.capacity; i++)
        if (drained.entries[i].value)
            visit(drained.entries[i].key, drained.entries[i].value);
    free(drained.entries);
}
