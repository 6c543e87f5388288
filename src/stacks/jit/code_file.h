/* A perf map or a jitdump, which its runtime may still be writing. */
#ifndef ERGON_STACKS_JIT_CODE_FILE_H
#define ERGON_STACKS_JIT_CODE_FILE_H

#include <stdbool.h>

#include "stacks/jit/code_map.h"

#define CODE_NAME_SIZE 1024

struct code_file {
    int fd; /* or -1 */
    uint64_t size;
    uint64_t read; /* the bytes before this are in `map` */
    struct code_map map;
    bool has_times;    /* these three are a jitdump's */
    uint64_t next_ns;  /* of the record at `read`, if that was seen */
    uint64_t lines_at; /* of the code that is loaded next */
};

/* Reads the whole lines that are new. */
void perf_map_read(struct code_file *file);

/* Reads the whole records up to that time. */
void jitdump_read(struct code_file *file, uint64_t time_ns);

/* Gives the source line of an address in a range that has lines. `script` is the file in its name, which only
 * V8 gives, or NULL. */
bool jitdump_line(const struct code_file *file, const struct code_range *range, uint64_t address,
                  const char *script, char source[CODE_NAME_SIZE], uint32_t *line);

#endif
