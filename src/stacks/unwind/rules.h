/* How to get from a frame to its caller. libdw gives each address's rule once, and a cache keeps it. */
#ifndef ERGON_STACKS_UNWIND_RULES_H
#define ERGON_STACKS_UNWIND_RULES_H

#include "stacks/binaries/address_space.h"
#include "stacks/unwind/frame_tables.h"
#include "stacks/unwind/registers.h"
#include "stacks/unwind/stack_memory.h"

enum rule_kind {
    RULE_NONE,
    RULE_ROOT,      /* it has no caller */
    RULE_COROUTINE, /* a function's start, and so a made-up return address that ends a coroutine's stack */
    RULE_OFFSETS,   /* nearly all are of this kind, which is the only one that uses the other members */
    RULE_GENERAL,   /* libdw is asked each time */
    RULE_SIGRETURN, /* the kernel saved the registers, to call a signal's handler */
};

struct rule {
    int32_t cfa_offset; /* the CFA is the stack pointer before the call */
    uint8_t cfa_register;
    uint8_t kind;
    int16_t saved[SAVED_COUNT]; /* from the CFA; 0 if the register still has its value */
};

/* A place in a process's code. */
struct code {
    uint64_t pc;
    bool is_mapped;
    bool is_return;
    struct binary *binary; /* NULL in generated code */
    uint64_t bias;
    uint64_t address; /* as in a call_site */
    struct rule rule;
};

/* Zero it to start. */
struct rules {
    struct frame_tables tables;
    struct cached_rule *cache;
    size_t set_count;
    size_t kept_count;
};

void rules_free(struct rules *rules);

struct code code_at(struct rules *rules, struct address_space *space, uint64_t pc, bool is_return);

/* Whether a compiler's table covers it. Such code is only ever reached by a call. */
static inline bool code_has_table(const struct code *code)
{
    return code->rule.kind == RULE_OFFSETS || code->rule.kind == RULE_GENERAL;
}

/* Reads from `offset` bytes after its pc. What cannot be read is zeroed. */
void code_read(const struct code *code, struct address_space *space, int64_t offset, uint8_t *into,
               size_t size);

enum step {
    STEP_DONE,
    STEP_NO_RULE, /* or it needs a register that is not known */
    STEP_NO_MEMORY,
};

/* Turns a frame's registers into its caller's. They are spoiled if it fails. */
enum step rule_apply(struct rules *rules, const struct code *code, struct stack_memory *memory,
                     struct registers *registers);

#endif
