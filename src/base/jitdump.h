/* The format in Linux's tools/perf/Documentation/jitdump-specification.txt. */
#ifndef ERGON_BASE_JITDUMP_H
#define ERGON_BASE_JITDUMP_H

#include <stdint.h>

#define JITDUMP_MAGIC 0x4A695444

/* The name of the jit hook's dump, whose records have no code after the name. */
#define JITDUMP_MEMFD "ergon-jitdump"

enum {
    JITDUMP_CODE_LOAD,
    JITDUMP_CODE_MOVE,
    JITDUMP_CODE_DEBUG_INFO
};

struct jitdump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t timestamp, flags;
};

struct jitdump_record {
    uint32_t id, size;
    uint64_t timestamp;
};

/* A name follows. */
struct jitdump_load {
    uint32_t pid, tid;
    uint64_t vma, address, size, index;
};

#endif
