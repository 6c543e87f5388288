/* What is known of one binary, and how much of its debug information is worth reading.
 *
 * The user's own binaries, and any with little DWARF, give lines and inlined functions at once. The DWARF of
 * a package can cost more than a short run may spend on everything, so its functions come from its symbol
 * table, and its lines wait until the run is long enough to pay for them. Its inlined functions are never
 * split off, or a row would mean one thing in a short run and another in a long one. */
#ifndef ERGON_STACKS_SYMBOLS_MODULE_H
#define ERGON_STACKS_SYMBOLS_MODULE_H

#include "format/stacks/stack_samples.h"
#include "stacks/symbols/binary_names.h"
#include "stacks/symbols/debug_info.h"

enum detail {
    DETAIL_UNDECIDED,
    DETAIL_NAMES,
    DETAIL_PENDING, /* names, until module_add_lines() */
    DETAIL_LINES,
    DETAIL_INLINES,
};

/* To start, set the first two and zero the rest. */
struct module {
    struct binary *binary;
    bool asks_debuginfod;
    enum detail detail;
    uint64_t lines_cost_ns; /* 0 if they would be downloaded */
    bool is_stripped;       /* whole, but with no symbol table anywhere */
    bool is_open;
    unsigned lookups;
    struct binary_names names;
    struct debug_info *info; /* or NULL */
};

/* Gives the frames at an address, innermost first, and returns how many. Their texts are good until the next
 * call. It opens the module if need be. */
size_t module_frames(struct module *module, uint64_t address, struct stack_frame frames[INLINE_DEPTH_MAX]);

/* Ends DETAIL_PENDING. */
void module_add_lines(struct module *module);

/* Gives back its memory and files. It may be used again. */
void module_close(struct module *module);

#endif
