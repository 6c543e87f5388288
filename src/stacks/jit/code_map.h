/* Which generated code lies at which addresses, as its runtime has told so far. */
#ifndef ERGON_STACKS_JIT_CODE_MAP_H
#define ERGON_STACKS_JIT_CODE_MAP_H

#include <stddef.h>
#include <stdint.h>

#define REPLACED_KEPT 256

/* Texts stay in the runtime's file, since few are ever needed. */
struct code_range {
    uint64_t start;
    uint64_t end;
    uint64_t since_ns; /* 0 if the file has no times */
    uint64_t name_at;
    uint64_t lines_at; /* 0 if it has none */
    uint64_t moved_by; /* since its lines were written */
    uint32_t frame;    /* its id, once it is known, if it has no lines */
};

/* Zero it to start. */
struct code_map {
    void *tree;
    size_t count;
    struct code_range *replaced[REPLACED_KEPT]; /* for samples that come out of order */
    size_t replaced_count;
};

/* It replaces whatever it overlaps. */
void code_map_add(struct code_map *map, const struct code_range *range);

/* Returns NULL if there is none. It is good until the next change. */
struct code_range *code_map_find(struct code_map *map, uint64_t address, uint64_t time_ns);

void code_map_clear(struct code_map *map);

#endif
