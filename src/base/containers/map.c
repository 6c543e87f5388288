#include "base/containers/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

static struct map_entry *find(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t i = hash_u64(key) & mask;
    while (map->entries[i].value && map->entries[i].key != key)
        i = (i + 1) & mask;
    return &map->entries[i];
}

uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : 0;
}

void map_put(struct map *map, uint64_t key, uint32_t value)
{
    if (2 * (map->count + 1) > map->capacity) {
        struct map old = *map;
        map->capacity = max_u64(16, 2 * old.capacity);
        map->entries = heap_zeroed(map->capacity, sizeof *map->entries);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].value)
                *find(map, old.entries[i].key) = old.entries[i];
        free(old.entries);
    }
    *find(map, key) = (struct map_entry){key, value};
    map->count++;
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    struct map_entry *entry = find(map, key);
    entry->value = 0;
    map->count--;
    /* The entries after it may have been placed past it. */
    size_t mask = map->capacity - 1;
    for (size_t i = (size_t)(entry - map->entries + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        struct map_entry moved = map->entries[i];
        map->entries[i].value = 0;
        *find(map, moved.key) = moved;
    }
}

uint32_t map_number(struct map *map, uint64_t key)
{
    uint32_t known = map_get(map, key);
    if (!known)
        map_put(map, key, known = (uint32_t)map->count + 1);
    return known - 1;
}

bool map_add(struct map *map, uint64_t key)
{
    size_t count = map->count;
    return map_number(map, key) == count;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

/* Strings with one hash take successive keys. `key` is left at the first free one. */
static uint32_t find_string(const struct string_set *set, const char *text, uint64_t *key)
{
    *key = hash_bytes(text, strlen(text));
    uint32_t found = 0;
    while ((found = map_get(&set->index, *key)) && strcmp(set->strings.items[found - 1], text) != 0)
        ++*key;
    return found;
}

uint32_t string_set_find(const struct string_set *set, const char *text)
{
    return find_string(set, text, &(uint64_t){0});
}

uint32_t string_set_add(struct string_set *set, const char *text)
{
    uint64_t key = 0;
    uint32_t found = find_string(set, text, &key);
    if (found)
        return found - 1;
    *VECTOR_PUSH(&set->strings) = heap_copy(text, SIZE_MAX);
    map_put(&set->index, key, (uint32_t)set->strings.count);
    return (uint32_t)set->strings.count - 1;
}

const char *string_set_keep(struct string_set *set, const char *text)
{
    uint32_t number = string_set_add(set, text);
    return set->strings.items[number];
}

void string_set_take(struct string_set *set, char *text)
{
    if (text)
        string_set_add(set, text);
    free(text);
}

void string_set_add_all(struct string_set *set, const struct string_set *more)
{
    VECTOR_EACH(text, &more->strings)
        string_set_add(set, *text);
}

void string_set_free(struct string_set *set)
{
    VECTOR_EACH(text, &set->strings)
        free(*text);
    free(set->strings.items);
    map_free(&set->index);
    *set = (struct string_set){0};
}
