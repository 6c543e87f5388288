/* Each binary's call frame information, opened when it is first needed. Addresses are the binary's own. */
#ifndef ERGON_STACKS_UNWIND_FRAME_TABLES_H
#define ERGON_STACKS_UNWIND_FRAME_TABLES_H

#include <elfutils/libdw.h>

#include "base/containers/heap.h"
#include "stacks/binaries/function_bounds.h"

#define KNOWN_FUNCTIONS 2048

/* Zero it to start. */
struct frame_tables {
    VECTOR(struct frame_table *) by_binary;
    size_t open_count;
    struct known_function {
        const struct binary *binary;
        uint64_t address;
        struct function_bounds bounds;
    } functions[KNOWN_FUNCTIONS];
};

void frame_tables_free(struct frame_tables *tables);

/* It is opened again if it is needed. */
void frame_tables_close(struct frame_tables *tables, const struct binary *binary);

/* Returns the rules at an address, or NULL. Call free() on them before the next call. */
Dwarf_Frame *frame_tables_find(struct frame_tables *tables, struct binary *binary, uint64_t address);

/* Returns whether the binary says which function an address is in. */
bool frame_tables_function(struct frame_tables *tables, struct binary *binary, uint64_t address,
                           struct function_bounds *bounds);

/* Whether it is in .data or .bss. */
bool frame_tables_is_variable(struct frame_tables *tables, struct binary *binary, uint64_t address);

/* Whether it is among the first instructions of a program or of the dynamic loader. */
bool frame_tables_is_entry(struct frame_tables *tables, struct binary *binary, uint64_t address);

#endif
