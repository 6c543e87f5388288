/* A stop-the-world, parallel mark-and-sweep collection, as work packets. */
#ifndef COLLECTOR_COLLECT_H
#define COLLECTOR_COLLECT_H

/* Tells ergon of the collector's units, phases and counter. Call it first. */
void collect_init(void);

/* Frees what the roots do not reach. The only mutator calls it, so the world is stopped. */
void collect(void);

/* Prints the collector's own counts, to compare with ergon's. */
void collect_print_counts(void);

#endif
