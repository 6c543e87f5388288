/* Reads CPython's frames from outside. Only the thread that takes samples may call these. */
#ifndef ERGON_STACKS_PYTHON_PYTHON_H
#define ERGON_STACKS_PYTHON_PYTHON_H

#include "stacks/unwind/unwind.h"

/* What all of a node's interpreters share: their layouts, and the frames that call sites point to. */
struct pythons;

struct pythons *pythons_new(void);
void pythons_free(struct pythons *pythons);

/* The interpreter of one address space, if it has or comes to have one. It borrows `space`. */
struct python;

struct python *python_new(struct pythons *pythons, struct address_space *space);
void python_free(struct python *python);

/* Whether it has an interpreter that can be read, so that its samples should be taken at once. Unless the
 * mappings have changed, this costs nothing. */
bool python_is_present(struct python *python);

/* Puts a thread's Python frames in the place of the interpreter's own. They are not in a snapshot, so call it
 * soon after that was taken. `tid` is as the thread sees it. It costs nothing where there is no Python.
 * Returns NULL; or once, a warning for free() that says why an interpreter cannot be read. */
char *python_add_frames(struct python *python, pid_t tid, const struct snapshot *snapshot,
                        struct call_stack *stack);

#endif
