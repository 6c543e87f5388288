/* The ELF files that a node's processes have mapped. Each is opened once, whoever maps it. */
#ifndef ERGON_STACKS_BINARIES_BINARY_H
#define ERGON_STACKS_BINARIES_BINARY_H

#include <libelf.h>
#include <stdint.h>

/* It lives as long as its set, and these members never change, so any thread may read them. */
struct binary {
    uint32_t number;  /* from 0, for tables of what others know of it */
    const char *path; /* as the process named it */
    const char *name; /* without its directory; or [vdso] */
    int pid;          /* the first that mapped it, whose root the path is under */
};

struct binaries;

struct binaries *binaries_new(void);
void binaries_free(struct binaries *binaries);

/* Opens the very file that was mapped, even if it has since been deleted or replaced. libelf's handles are
 * not thread-safe, so each caller gets its own, for elf_end(). Returns NULL if it cannot be read, or is not
 * ELF. Any thread may call it. Reading a file that is truncated meanwhile gives zeros, not SIGBUS. */
Elf *binary_open(struct binary *binary);

/* Copies the bytes at one of its own addresses, which unlike libelf leaves no page of the file mapped.
 * Returns how many it could. Any thread may call it. */
size_t binary_read(struct binary *binary, uint64_t address, void *into, size_t size);

/* Visits those that have been deleted since before the last call, and are not retired. One that made way for
 * other open files counts as deleted. Only the thread that takes samples may call these two. */
void binaries_each_deleted(struct binaries *binaries, void (*visit)(void *context, struct binary *binary),
                           void *context);

/* It stays retired until a process maps it again. */
void binary_retire(struct binary *binary);
void binary_close_if_retired(struct binary *binary);

#endif
