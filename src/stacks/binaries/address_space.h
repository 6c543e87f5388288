/* What code a process has mapped where. Only the thread that takes samples may call these. */
#ifndef ERGON_STACKS_BINARIES_ADDRESS_SPACE_H
#define ERGON_STACKS_BINARIES_ADDRESS_SPACE_H

#include "stacks/binaries/binary.h"
#include "stacks/target/target.h"

/* As PERF_RECORD_MMAP2 or /proc/PID/maps tells of executable memory. */
struct mapping_event {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    uint64_t inode;
    const char *path;
};

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias;         /* an address less this is one of the binary's own */
    struct binary *binary; /* NULL for generated code */
};

struct address_space;

/* It borrows `target`. After a fork, `parent` has the mappings to start from; otherwise it is NULL. */
struct address_space *address_space_new(struct binaries *binaries, struct target *target,
                                        const struct address_space *parent);
void address_space_free(struct address_space *space);

struct target *address_space_target(const struct address_space *space);

/* It replaces whatever it overlaps. */
void address_space_map(struct address_space *space, const struct mapping_event *event);

/* Replaces all with what /proc has now. Returns 0 or a negative errno. */
int address_space_read_proc(struct address_space *space);

/* These are good until the next change. The first returns NULL if there is no code there. */
const struct mapping *address_space_find(struct address_space *space, uint64_t address);
const struct mapping *address_space_mappings(struct address_space *space, size_t *count);

/* It grows with each change. */
uint64_t address_space_generation(const struct address_space *space);

#endif
