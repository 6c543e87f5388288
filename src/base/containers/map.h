/* Hash tables for the ergon command. Zero one to start. */
#ifndef ERGON_BASE_CONTAINERS_MAP_H
#define ERGON_BASE_CONTAINERS_MAP_H

#include <stdint.h>

#include "base/containers/heap.h"

/* From a number to a number other than 0. */
struct map {
    struct __attribute__((packed, aligned(4))) map_entry {
        uint64_t key;
        uint32_t value;
    } * entries;
    size_t count;
    size_t capacity;
};

/* Returns 0 if `key` is absent. */
uint32_t map_get(const struct map *map, uint64_t key);

/* `key` must be absent. */
void map_put(struct map *map, uint64_t key, uint32_t value);

/* Not for a map that numbers its keys. Does nothing if `key` is absent. */
void map_remove(struct map *map, uint64_t key);

/* Numbers keys from 0 in the order of arrival, as for VECTOR_AT(). map_get() gives the number plus 1. */
uint32_t map_number(struct map *map, uint64_t key);

/* For a map that serves as a set. Returns whether `key` is new. */
bool map_add(struct map *map, uint64_t key);

void map_free(struct map *map);

/* Distinct strings, numbered from 0 in the order of arrival. */
struct string_set {
    VECTOR(char *) strings;
    struct map index;
};

/* Returns the number of `text`, adding a copy if it is new. */
uint32_t string_set_add(struct string_set *set, const char *text);

/* The same, but returns the set's own copy. */
const char *string_set_keep(struct string_set *set, const char *text);

/* Adds `text`, unless it is NULL, and frees it. */
void string_set_take(struct string_set *set, char *text);

void string_set_add_all(struct string_set *set, const struct string_set *more);

/* Returns its number plus 1, or 0 if it is absent. */
uint32_t string_set_find(const struct string_set *set, const char *text);

void string_set_free(struct string_set *set);

#endif
