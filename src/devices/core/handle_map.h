/* A map from a handle to a pointer, such as a correlation id to its launch. Zero it to start. Any thread may
 * use it. Its size follows the most entries that it has had at once. */
#ifndef ERGON_DEVICES_CORE_HANDLE_MAP_H
#define ERGON_DEVICES_CORE_HANDLE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct handle_map {
    struct handle_map_entry {
        uint64_t key;
        void *value;
    } * entries;
    size_t count;
    size_t capacity;
};

/* `value` is not NULL, and replaces any other. Returns false if memory has run out. */
bool handle_map_put(struct handle_map *map, uint64_t key, void *value);

/* Each returns NULL if `key` is absent. The second removes it. */
void *handle_map_get(struct handle_map *map, uint64_t key);
void *handle_map_take(struct handle_map *map, uint64_t key);

/* The value of `key`, which is first set to `size` zeroed bytes for free() if it is absent. NULL if memory
 * has run out. */
void *handle_map_obtain(struct handle_map *map, uint64_t key, size_t size);

/* Empties the map, and then visits what it held. `visit` may put entries back. */
void handle_map_drain(struct handle_map *map, void (*visit)(uint64_t key, void *value));

#endif
