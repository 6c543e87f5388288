/* A pool of workers that run typed work packets, and steal them from each other. */
#ifndef COLLECTOR_SCHEDULER_H
#define COLLECTOR_SCHEDULER_H

#include <ergon/ergon.h>

#include <stdatomic.h>
#include <stddef.h>
#include <sys/queue.h>

enum {
    MAX_WORKERS = 64
};

struct packet;

struct packet_type {
    const char *name;
    void (*run)(struct packet *packet);
    ergon_id unit;
    atomic_ulong executed;
};

/* The first member of each type's own struct. */
struct packet {
    struct packet_type *type;
    TAILQ_ENTRY(packet) link;
};

/* Takes 1 to MAX_WORKERS. */
void scheduler_start(size_t workers);
void scheduler_stop(void);

/* Returns `size` zeroed bytes that start with a struct packet. They are freed once the packet has run. */
void *packet_new(struct packet_type *type, size_t size);

/* For a running packet, or for the caller of scheduler_drain() before that call. */
void scheduler_add(struct packet *packet);

/* Returns when every packet has run, with those that they add. The caller's span is charged for them. */
void scheduler_drain(void);

#endif
