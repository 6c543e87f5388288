/* What is known of one process's code objects. Python frees them and uses their addresses again, so they are
 * checked again: one that is running in every sample, and its callers less often as they age. */
#ifndef ERGON_STACKS_PYTHON_CODE_H
#define ERGON_STACKS_PYTHON_CODE_H

#include "stacks/python/layout.h"
#include "stacks/python/line_table.h"
#include "stacks/python/memory.h"
#include "stacks/python/names.h"
#include "stacks/python/scopes.h"

#define BYTECODE_HINTS (1 << 15)

struct code_object {
    uint64_t address;
    uint64_t key; /* a hash of its name, file and lines, and so the same in any process */
    uint64_t bytecode;
    uint32_t size;          /* of that */
    uint64_t copies;        /* a free-threaded build's array of each thread's own bytecode */
    bool is_resumed_from_c; /* a generator or a coroutine in 3.11 */
    bool is_internal;       /* the interpreter's, which tracebacks leave out */
    bool is_transient;      /* a module's, or from exec(), and so often freed once it has run */
    char *name;
    char *file;
    line_ranges lines;
    uint64_t header_hash;
    uint64_t checked_sample;
    uint64_t checked_ns;
    uint64_t first_read_ns;
};

/* What all processes share. Zero it to start. */
struct code_store {
    struct memory memory;
    struct python_names names;
    struct source_files sources;
    size_t bytes;
    struct bytecode_hint {
        uint64_t key;
        uint64_t code;
    } hints[BYTECODE_HINTS];
};

/* Set the first two to start. */
struct codes {
    struct code_store *store;
    const struct python_layout *layout;
    uint64_t sample;
    uint64_t now_ns;
    uint64_t replaced_ns; /* when one was last found in another's place */
    uint64_t code_type;
    struct map index;
    VECTOR(struct code_object *) all;
    size_t bytes;
};

/* The code objects that were returned before are no longer good. */
void codes_start_sample(struct codes *codes, uint64_t now_ns);
void codes_clear(struct codes *codes);

/* Returns NULL if there is no code object there. One that `is_running` is not just a caller. */
struct code_object *codes_at(struct codes *codes, uint64_t address, bool is_running);

/* Gives the offset of an address in the bytecode, its end included. Returns false if it is not there. */
bool code_offset(struct codes *codes, const struct code_object *code, uint64_t instruction, uint32_t *offset);

/* Returns the code object that such an address is in, or NULL. If it `may_search`, it also finds one that it
 * has never seen, at the cost of some reads. */
struct code_object *codes_holding(struct codes *codes, uint64_t instruction, bool may_search,
                                  uint32_t *offset);

const struct stack_frame *code_frame(struct codes *codes, struct code_object *code, uint32_t offset);

#endif
