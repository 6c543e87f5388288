/* The mutator: it keeps replacing parts of a graph, and checks the heap after each collection. */
#include <ergon/ergon.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect.h"
#include "heap.h"
#include "scheduler.h"

enum {
    DEFAULT_WORKERS = 2,
    TREES = 4000,
    TREE_OBJECTS = 1023
};

enum field {
    LEFT,
    RIGHT,
    PARENT
};

static ergon_id build_unit, check_unit;

static void collect_and_check(void)
{
    collect();
    ergon_begin(check_unit);
    if (!heap_is_exact())
        errx(1, "the collection freed a live object or kept a dead one");
    ergon_end(check_unit);
}

/* This may collect, so the caller must already have linked every object that it still needs. */
static struct object *new_object(void)
{
    struct object *object = heap_allocate();
    if (!object) {
        collect_and_check();
        object = heap_allocate();
    }
    if (!object)
        errx(1, "the heap is full of live objects");
    return object;
}

/* Replaces a root's tree. Links to parents make cycles, and the leaves point into the tree of root 0, so
 * that workers race to mark the same objects. */
static void build_tree(size_t root)
{
    static struct object *shared[TREE_OBJECTS];
    struct object *own[TREE_OBJECTS];
    struct object **nodes = root == 0 ? shared : own;

    ergon_begin(build_unit);
    heap_roots[root] = nodes[0] = new_object();
    for (size_t i = 1; i < TREE_OBJECTS; i++) {
        struct object *parent = nodes[(i - 1) / 2];
        parent->fields[i % 2 ? LEFT : RIGHT] = nodes[i] = new_object();
        nodes[i]->fields[PARENT] = parent;
        if (i >= TREE_OBJECTS / 2)
            nodes[i]->fields[LEFT] = shared[i];
    }
    ergon_end(build_unit);
}

static size_t parse_workers(int argc, char **argv)
{
    if (argc < 2)
        return DEFAULT_WORKERS;
    char *end;
    long workers = strtol(argv[1], &end, 10);
    if (argc > 2 || *end || workers < 1 || workers > MAX_WORKERS)
        errx(2, "the only argument is the number of workers, from 1 to %d", MAX_WORKERS);
    return (size_t)workers;
}

int main(int argc, char **argv)
{
    size_t workers = parse_workers(argc, argv);
    build_unit = ergon_name("build_tree");
    check_unit = ergon_name("check_heap");
    collect_init();
    scheduler_start(workers);

    build_tree(0);
    for (size_t i = 1; i < TREES; i++)
        build_tree(1 + i % (ROOTS - 1));

    scheduler_stop();
    collect_print_counts();
    return 0;
}
