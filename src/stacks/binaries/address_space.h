/* What code a process has mapped where. Only the thread that takes samples may call these. */
#ifndef ERGON_STACKS_BINARIES_ADDRESS_SPACE_H
#define ERGON_STACKS_BINARIES_ADDRESS_SPACE_H

#include "stacks/binaries/binary.h"
#include "stacks/binaries/mapped_file.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias;         /* an address less this is one of the binary's own */
    struct binary *binary; /* NULL for generated code */
    const char *name;      /* of its file, without the directory; empty if it has none */
    struct mapping_event event;
    bool is_resolved; /* `bias` and `binary` are set */
};

struct address_space;

/* It borrows `target`. After a fork, `parent` has the mappings to start from; otherwise it is NULL. */
struct address_space *address_space_new(struct binaries *binaries, struct target *target,
                                        const struct address_space *parent);
void address_space_free(struct address_space *space);

struct target *address_space_target(const struct address_space *space);

/* A place for what is known of the runtime that generates its code. free() is called on that at the end. */
void **address_space_runtime(struct address_space *space);

/* It replaces whatever it overlaps. */
void address_space_map(struct address_space *space, const struct mapping_event *event);

/* Replaces all with what /proc has now. Returns 0 or a negative errno. */
int address_space_read_proc(struct address_space *space);

/* Returns NULL if there is no code there. It is good until the next change. */
const struct mapping *address_space_find(struct address_space *space, uint64_t address);

/* In order of address, and good until the next change. Most files never need opening, so a mapping has its
 * `binary` and `bias` only once address_space_find() has returned it. */
const struct mapping *address_space_mappings(struct address_space *space, size_t *count);

/* It grows with each change. */
uint64_t address_space_generation(const struct address_space *space);

#endif
