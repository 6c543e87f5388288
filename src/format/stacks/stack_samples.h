/* What a stack sampler records: threads, frames and stacks in its meta file, and segments of
 * BLOCK_STACK_SAMPLES that refer to them. See docs/format.md. */
#ifndef ERGON_FORMAT_STACKS_STACK_SAMPLES_H
#define ERGON_FORMAT_STACKS_STACK_SAMPLES_H

#include <stddef.h>
#include <stdint.h>

/* The numbers are stored: only append. */
enum frame_kind {
    FRAME_NATIVE,
    FRAME_INLINED,
    FRAME_INTERPRETED,
    FRAME_GENERATED,
    FRAME_KERNEL,
    FRAME_BROKEN,   /* stands for the callers that could not be found, and so is outermost */
    FRAME_OVERFLOW, /* stands for frames that were not kept, because a table was full */
    FRAME_KIND_COUNT,
};

#define OVERFLOW_FUNCTION "[too many stacks]"

/* A text that is not known is NULL to a writer, and empty to a reader. */
struct stack_frame { /* NOLINT(*.Padding) */
    enum frame_kind kind;
    const char *function; /* as it is shown, and so demangled */
    const char *file;
    uint32_t line;
    const char *library; /* a file's name without its directory, or a word in brackets such as [vdso] */
    uint64_t offset;     /* only without a function: where in the library that function starts */
};

/* A thread gets a new one whenever any of these changes. */
struct sampled_thread {
    uint32_t pid; /* these two as the thread itself sees them */
    uint32_t tid;
    uint64_t pid_namespace; /* its inode; 0 if it is not known */
    uint64_t since_ns;      /* monotonic, of the process's fork or last exec; 0 if that was not seen */
    uint32_t rank_plus_one; /* of the `ergon run` above it */
    uint32_t pass;
    const char *name;
    const char *program;
    uint32_t
        parent; /* the id of an entry that has only the pid and namespace of its process's parent; or 0 */
};

/* Of a longer line, the nearest and the oldest are kept. */
#define SAMPLED_ANCESTORS_MAX 32

/* The numbers are stored: only append. */
enum sample_state {
    SAMPLE_RUNNING,
    SAMPLE_BLOCKED,
    SAMPLE_RUNNABLE, /* waiting for a CPU */
    SAMPLE_LOST,     /* running, but the sampler fell behind; it has no stack */
    SAMPLE_STATE_COUNT,
};

struct stack_sample {
    uint64_t time_ns; /* monotonic */
    uint32_t thread;
    uint32_t stack; /* 0 if it has none */
    enum sample_state state;
    uint64_t weight_ns; /* the time that it stands for: the mean period when it was taken */
    uint32_t repeats;   /* so many more like it came before, `weight_ns` apart */
};

/* A sample must be flushed this soon after its time, and so must the first of its repeats. */
#define SAMPLE_LAG_NS 750000000ULL

#endif
