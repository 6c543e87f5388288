/* A process's meta file: everything about it but its spans. See docs/format.md. */
#ifndef ERGON_FORMAT_RECORD_META_H
#define ERGON_FORMAT_RECORD_META_H

#include <stdbool.h>
#include <stdint.h>

#include "format/record/appender.h"
#include "format/record/block.h"
#include "format/record/wire.h"

#define META_TEXT_MAX 65536
#define META_PASSES_MAX 256

/* So many pauses have entries of their own. The later ones share one, which is rewritten. */
#define META_PAUSES_MAX 128

enum process_role {
    ROLE_PROGRAM,  /* the measured program, or the `ergon run` that started it */
    ROLE_EXCLUDED, /* the `ergon run` of a rank that --ranks left out */
    ROLE_SAMPLER,
    ROLE_ARCHIVER,
    ROLE_STACK_SAMPLER,
    ROLE_OTHER, /* any that a later release has added */
};

/* Such a process has one lane, of blocks that are not spans. */
static inline bool role_is_sampler(enum process_role role)
{
    return role == ROLE_SAMPLER || role == ROLE_STACK_SAMPLER;
}

/* A process's place in its job. All zero outside a parallel job. */
struct meta_job {
    uint32_t rank_plus_one;
    uint32_t size; /* 0 if it is not known */
    enum process_role role;
};

struct meta_process {
    uint32_t pid;
    uint32_t parent_pid;
    struct meta_job job;
    uint64_t start_monotonic_ns;
    uint64_t start_wall_ns;
    bool ticks_from_counter;
    const char *host;
    const char *machine;
    const char *program;
    const char *version;
    uint64_t pid_namespace; /* its inode; 0 if it is not known */
    uint64_t import_number; /* from 1: imported processes can be alike in all else */
};

struct meta_machine {
    const char *architecture;
    const char *cpu_model; /* empty if it is not known */
    uint32_t cpus;         /* online; 0 if it is not known */
    const char *kernel;
};

struct meta_event {
    uint32_t index;
    bool available;
    bool on_core_pmu; /* the slots SLOT_ENABLED and SLOT_MISSED speak of it */
    const char *name;
    const char *generic;
    const char *note;
    uint32_t groups;  /* a bit for each group that it rotates in; 0 if it stays on */
    uint64_t devices; /* a bit for each that counts it; 0 for all */
    bool phases_only;
    const char *unit;  /* of a custom counter; otherwise empty */
    uint32_t decimals; /* its counts are in steps of 10^-decimals */
};

#define META_DECIMALS_MAX 9

/* The numbers are stored: only append. */
enum quantity {
    /* Counters. */
    QUANTITY_ENERGY,  /* microjoules */
    QUANTITY_TRAFFIC, /* bytes */
    /* Levels. */
    QUANTITY_FREQUENCY,   /* kHz */
    QUANTITY_UTILISATION, /* millionths */
    QUANTITY_MEMORY,      /* bytes */
    QUANTITY_COUNT,
};

static inline bool quantity_is_counter(enum quantity quantity)
{
    return quantity <= QUANTITY_TRAFFIC;
}

/* Whose work an energy channel's joules are shared among. */
enum consumers {
    CONSUMERS_NONE,    /* it is only shown: it mirrors another channel, or is not energy */
    CONSUMERS_THREADS, /* spans on the node's CPUs */
    CONSUMERS_DEVICE,  /* the dispatches of the device with its UUID */
    CONSUMERS_NODE,    /* spans, and the dispatches of every device */
    CONSUMERS_COUNT,
};

/* One thing that a sampler reads. Its sensor, part and name tell it from the node's others, in any sampler.
 */
struct meta_channel {
    uint32_t id;
    enum quantity quantity;
    enum consumers consumers;
    bool in_total;       /* it is one of the domains, none overlapping another, that add up to `energy` */
    uint64_t refresh_ns; /* how often the hardware updates it; 0 for every millisecond or better */
    const char *sensor;  /* "powercap", "nvml" */
    const char *part;  /* "package-0", "gpu-1", "eth0": alike on like nodes; the DOMAIN of `energy:DOMAIN` */
    const char *name;  /* "energy", "sm clock", "received" */
    const char *uuid;  /* of a device, in lower case as 8-4-4-4-12 digits; otherwise empty */
    const char *model; /* of a device; otherwise empty */
};

/* An accelerator, as one process sees it. */
struct meta_device {
    uint32_t id;    /* from 1 */
    uint32_t index; /* the N of NAME:device=N */
    bool is_cpu;    /* its kernels run on the host's cores */
    uint32_t compute_units;
    uint32_t lanes_per_unit; /* SIMDs of a compute unit; 0 for a CPU */
    uint32_t wave_size;
    uint32_t max_clock_mhz;
    const char *backend; /* "opencl", "cuda" */
    const char *name;
    const char *vendor;
    const char *uuid; /* as for a channel, or empty */
};

struct meta_schedule {
    uint32_t pass; /* of the program, from 0 */
    uint32_t group_count;
    bool in_sequence;
    uint32_t interval; /* 0: groups change after a dwell */
    bool has_seed;     /* the user gave one */
    uint64_t seed;
    bool picks_iterations;
    bool process_scope;
    /* Monotonic ns, outside which nothing was recorded; 0 for no limit. The first is set if the second is. */
    uint64_t from_ns;
    uint64_t until_ns;
    bool is_attached; /* the command was running already */
};

struct meta_total {
    uint32_t event;
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t missed_ns;
    /* One more than the kernel's own figure so far, for the process and the children that it has waited for.
     * 0 if the kernel keeps none for the event. */
    uint64_t usage_plus_one;
    bool is_partial; /* of a command: it is known to lack some descendants' work */
};

/* What the whole process counted in one phase, in any number of unpaused times. */
struct meta_phase {
    uint32_t phase;  /* a unit id; 0 before the first */
    uint64_t end_ns; /* monotonic, of the last of those times */
    uint64_t duration_ns;
    bool has_next;    /* it has these two */
    uint32_t next;    /* the phase from `end_ns` on */
    uint64_t entries; /* how many of the times began by entering the phase */
    /* If it has not: the phase that it ended by entering, or 0, and how many more times that happened. */
    uint32_t entered;
    uint64_t more_times;
    uint32_t total_count;
    const struct meta_total *totals; /* to write */
    /* Once decoded, for meta_next_total(). */
    struct wire_reader stored_totals;
    struct wire_reader stored_usage;
};

enum meta_ending {
    ENDING_UNKNOWN_STATUS, /* the process itself saw that it was exiting */
    ENDING_EXITED,
    ENDING_SIGNALLED,
    ENDING_COUNT,
};

struct meta_exit {
    enum meta_ending ending;
    uint32_t status; /* or signal */
    uint64_t monotonic_ns;
    uint64_t block_count; /* of spans, in all of the process's lanes */
};

/* Events whose counters were off for a part of some thread's life. */
struct meta_stopped {
    uint64_t events; /* a bit for each, from `first` on */
    uint32_t first;
};

struct meta_entry {
    enum block_kind kind;
    union {
        struct meta_process process;
        struct meta_machine machine;
        struct meta_event event;
        struct meta_schedule schedule;
        struct meta_channel channel;
        struct meta_device device;
        struct {
            uint32_t id;
            const char *text;
        } name;
        struct {
            uint32_t id;
            uint32_t parent; /* 0 at the root */
            uint32_t unit;
        } path;
        const char *text; /* BLOCK_WARNING, BLOCK_LOSS, or one argument for BLOCK_COMMAND */
        struct {
            bool paused;
            uint64_t monotonic_ns;
            uint64_t merged_ns; /* the length of the pauses up to then that have no entries of their own */
            bool is_time_limit; /* the schedule's, and not the program's own */
        } pause;
        struct wire_reader items; /* BLOCK_STACK_TABLE: at most META_TEXT_MAX bytes */
        struct meta_stopped stopped;
        uint64_t start_up_cpu_ns; /* that the process had used when it began to record */
        bool leaving;             /* it can end without exit() and lose no record; false takes that back */
        struct meta_total total;
        struct meta_phase phase;
        struct meta_exit exit;
    };
};

/* What a short process uses of it lies close together, for each page is a fault. */
struct meta_writer {
    char directory[PATH_MAX];
    struct appender file;
    uint64_t reserved_size;
    uint64_t start_ns;
    /* While `memory` is set, the entries go there. For one that does not fit, the writer calls the function,
     * which is to give it a directory and call meta_move_to_file(). */
    uint8_t *memory;
    size_t memory_size;
    size_t memory_used;
    int (*outgrows_memory)(void);
    char untold_loss[512]; /* from the first entry that failed, until it can be written */
    uint8_t staging[sizeof(struct block_header) + META_TEXT_MAX + 2048];
};

/* Creates the calling process's directory in a run, and its meta file with the BLOCK_PROCESS entry.
 * Returns 0 or a negative errno, as do the writers. One thread at a time. */
int meta_create(struct meta_writer *writer, const char *run, uint64_t run_id, struct meta_job job,
                uint64_t start_monotonic_ns, bool ticks_from_counter);

/* The same, for a writer that has its `directory` or its `memory`. Of `process` it takes the job, the
 * monotonic start, the kind of ticks and the pid namespace. */
int meta_create_in(struct meta_writer *writer, struct meta_process process);

/* Creates the file, with what the memory has. It may be tried again. */
int meta_move_to_file(struct meta_writer *writer);

/* Text beyond META_TEXT_MAX bytes is cut off. If it fails, the caller tries a name or a path again later; for
 * any other kind, a loss entry goes before the next that can be written. */
int meta_write(struct meta_writer *writer, const struct meta_entry *entry);

/* Writes names or paths, all or none, and at far less cost than one by one. They must be few: so many, with
 * texts of META_TEXT_MAX bytes in all. */
#define META_NAMES_AT_ONCE 48
int meta_write_names(struct meta_writer *writer, const struct meta_entry *entries, size_t count);

/* The place of an entry that is kept up to date, so that the file does not grow. Zero it to start. */
struct meta_slot {
    uint64_t offset;
    uint32_t size;
};

/* As meta_write(), with room for the entry to grow. */
int meta_write_in_slot(struct meta_writer *writer, struct meta_slot *slot, const struct meta_entry *entry);

/* Replaces that entry. Returns false, and leaves it as it was, if there is none or the new one does not fit.
 */
bool meta_rewrite(struct meta_writer *writer, const struct meta_slot *slot, const struct meta_entry *entry);

int meta_write_machine(struct meta_writer *writer);

/* As that records it: empty if it is not known. */
void meta_cpu_model(char *model, size_t size);

/* Writes an entry's payload, for which `out` must have the room of a writer's staging. Returns its end. */
uint8_t *meta_encode(uint8_t *out, struct meta_entry entry);

/* Takes the next of a decoded phase's totals. */
struct meta_total meta_next_total(struct meta_phase *phase);

/* Decodes a block's payload; strings point into it. A kind from a later release decodes to no fields. */
bool meta_decode(enum block_kind kind, const struct wire_reader *payload, struct meta_entry *entry);

#endif
