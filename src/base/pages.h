/* Memory for code that may run inside the program's own malloc. */
#ifndef ERGON_BASE_PAGES_H
#define ERGON_BASE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

#define SMALLEST_PAGE 4096

/* Returns zeroed memory that takes up no room until it is touched, or NULL. */
void *pages_reserve(size_t size);

/* Returns zeroed memory that will not fault, or NULL. */
void *pages_allocate(size_t size);

void pages_free(void *memory, size_t size);

/* Makes the memory read as zero in a forked child, and spares this process its copies on write. */
void pages_wipe_on_fork(void *memory, size_t size, bool wipe);

/* Takes now the faults that later writes to `memory` would take. Its contents stay. */
void pages_touch(void *memory, size_t size);

#endif
