/* Reads another process from outside. Any thread may call these. */
#ifndef ERGON_STACKS_TARGET_TARGET_H
#define ERGON_STACKS_TARGET_TARGET_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "stacks/target/snapshot.h"

/* A process, until it ends or calls exec(). */
struct target;

/* Under Yama only an ancestor may read a process. `ancestor` is a socket to the `ergon run` that started it
 * (ancestor.h), which then does the reading; or -1. It is borrowed. Nothing is opened until it is needed. */
struct target *target_new(pid_t pid, int ancestor);
void target_free(struct target *target);

pid_t target_pid(const struct target *target);

/* The id under which /proc has its memory and files: its own, unless its main thread has exited. */
pid_t target_live_thread(const struct target *target);

/* Has all reads go through /proc/PID/mem, as they otherwise do only if they must. Returns that, or -1. */
int target_open_memory(struct target *target);

/* Returns how many bytes it could read, from the first on. */
size_t target_read(struct target *target, uint64_t address, void *into, size_t size);

/* Reads several places in one system call, and returns the bytes read, from the first on. That is 0 if the
 * process can only be read a place at a time. */
size_t target_read_many(struct target *target, const struct iovec *places, const struct iovec *into,
                        size_t count);

/* Copies the stack of a thread that is not running into `room`, from the snapshot's stack pointer up. */
void target_copy_stack(struct target *target, pid_t tid, struct snapshot *snapshot, uint8_t *room,
                       size_t room_size);

/* Takes a snapshot of a thread that is blocked, without touching it. The stack goes into `room`. Returns 0,
 * -EAGAIN if the thread runs or the ancestor is slow, -EPERM if it is not allowed, or -ESRCH. */
int target_snapshot_blocked(struct target *target, pid_t tid, struct snapshot *snapshot, uint8_t *room,
                            size_t room_size);

#endif
