#include "collect.h"

#include <ergon/ergon.h>

#include <stdio.h>

#include "heap.h"
#include "scheduler.h"

enum {
    ROOTS_PER_PACKET = 16,
    OBJECTS_PER_PACKET = 512
};

struct roots_packet {
    struct packet packet;
    struct object **roots;
};

/* Objects that are marked, but whose fields are not yet. */
struct mark_packet {
    struct packet packet;
    size_t count;
    struct object *objects[OBJECTS_PER_PACKET];
};

struct sweep_packet {
    struct packet packet;
    size_t chunk;
};

static void scan_roots(struct packet *packet);
static void mark_objects(struct packet *packet);
static void sweep_chunk(struct packet *packet);

enum {
    SCAN_ROOTS,
    MARK_OBJECTS,
    SWEEP_CHUNK,
    PACKET_TYPES
};

static struct packet_type types[PACKET_TYPES] = {
    [SCAN_ROOTS] = {.name = "ScanRoots", .run = scan_roots},
    [MARK_OBJECTS] = {.name = "MarkObjects", .run = mark_objects},
    [SWEEP_CHUNK] = {.name = "SweepChunk", .run = sweep_chunk},
};

static ergon_id collect_unit, stw_phase, other_phase;
static unsigned long collections;
static atomic_ulong objects_scanned;

/* ergon reads a counter on the thread of each span, so each thread keeps its own. */
static _Thread_local uint64_t objects_marked;

static uint64_t read_objects_marked(void *context)
{
    (void)context;
    return objects_marked;
}

/* Of the workers that reach an object, only one gets true. The load spares most of them a write. */
static bool try_mark(struct object *object)
{
    return !atomic_load_explicit(&object->marked, memory_order_relaxed) &&
           !atomic_exchange_explicit(&object->marked, true, memory_order_relaxed);
}

static void flush(struct mark_packet **batch)
{
    if (*batch)
        scheduler_add(&(*batch)->packet);
    *batch = NULL;
}

static void mark(struct object *object, struct mark_packet **batch)
{
    if (!object || !try_mark(object))
        return;
    objects_marked++;
    if (!*batch)
        *batch = packet_new(&types[MARK_OBJECTS], sizeof **batch);
    (*batch)->objects[(*batch)->count++] = object;
    if ((*batch)->count == OBJECTS_PER_PACKET)
        flush(batch);
}

static void scan_roots(struct packet *packet)
{
    const struct roots_packet *work = (struct roots_packet *)packet;
    struct mark_packet *batch = NULL;
    for (size_t i = 0; i < ROOTS_PER_PACKET; i++)
        mark(work->roots[i], &batch);
    flush(&batch);
}

static void mark_objects(struct packet *packet)
{
    const struct mark_packet *work = (struct mark_packet *)packet;
    struct mark_packet *batch = NULL;
    for (size_t i = 0; i < work->count; i++)
        for (size_t field = 0; field < FIELDS; field++)
            mark(work->objects[i]->fields[field], &batch);
    flush(&batch);
    atomic_fetch_add(&objects_scanned, work->count);
}

static void sweep_chunk(struct packet *packet)
{
    heap_sweep(((struct sweep_packet *)packet)->chunk);
}

static void mark_from_roots(void)
{
    _Static_assert(ROOTS % ROOTS_PER_PACKET == 0, "each packet scans a whole share of the roots");
    for (size_t first = 0; first < ROOTS; first += ROOTS_PER_PACKET) {
        struct roots_packet *work = packet_new(&types[SCAN_ROOTS], sizeof *work);
        work->roots = &heap_roots[first];
        scheduler_add(&work->packet);
    }
    scheduler_drain();
}

static void sweep(void)
{
    for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
        struct sweep_packet *work = packet_new(&types[SWEEP_CHUNK], sizeof *work);
        work->chunk = chunk;
        scheduler_add(&work->packet);
    }
    scheduler_drain();
    heap_rewind();
}

void collect(void)
{
    ergon_phase(stw_phase);
    ergon_begin(collect_unit);
    mark_from_roots();
    sweep();
    ergon_end(collect_unit);
    ergon_phase(other_phase);
    collections++;
}

void collect_init(void)
{
    collect_unit = ergon_name("collect");
    stw_phase = ergon_name("stw");
    other_phase = ergon_name("other");
    for (size_t i = 0; i < PACKET_TYPES; i++)
        types[i].unit = ergon_name(types[i].name);
    ergon_counter("marked", "objects", read_objects_marked, NULL);
}

void collect_print_counts(void)
{
    printf("%8lu collections\n", collections);
    for (size_t i = 0; i < PACKET_TYPES; i++)
        printf("%8lu %s packets\n", atomic_load(&types[i].executed), types[i].name);
    printf("%8lu objects marked\n", atomic_load(&objects_scanned));
}
