/* One process's meta file, read into a profile: what its ids stand for. */
#ifndef ERGON_ANALYSIS_PROCESS_H
#define ERGON_ANALYSIS_PROCESS_H

#include "analysis/profile.h"
#include "format/reader.h"

#define NO_COLUMN UINT8_MAX

struct process_path {
    uint32_t parent;
    uint32_t unit;
};

struct process {
    struct profile *profile;
    uint32_t pid;
    uint32_t host;
    uint32_t pass;
    char *program;
    bool leads;         /* it holds the command: the launcher, or the first process under ERGON=1 */
    bool names_command; /* the first leader to be read */
    bool exited;
    uint64_t blocks_written; /* known once it has exited */
    uint64_t blocks_read;
    uint64_t start_ns;
    uint64_t end_ns; /* its exit, or the latest time that any of its records tells of */
    enum meta_ending ending;
    uint32_t status;
    uint8_t column_of_event[SLOTS_MAX];
    uint32_t groups_of_column[COLUMNS_MAX];
    VECTOR(uint32_t) units; /* by id: the profile's unit plus 1, or 0 */
    VECTOR(struct process_path) paths;
    struct map path_index; /* by id: the index in `paths` plus 1 */
};

void process_read(struct process *process, struct profile *profile, const struct run_process *files);
void process_free(struct process *process);

/* Returns a unit that stands for an id with no name. */
uint32_t process_unnamed_unit(const struct process *process, uint32_t id);

static inline uint32_t process_unit(const struct process *process, uint32_t id)
{
    if (LIKELY(id < process->units.capacity && process->units.items[id]))
        return process->units.items[id] - 1;
    return process_unnamed_unit(process, id);
}

/* Returns the node of the root for a thread in a phase. `name` is the thread's, or NULL. */
uint32_t process_root(const struct process *process, uint32_t tid, uint32_t phase, const char *name);

/* Returns the node of kind `kind` at a path below `root`. */
uint32_t process_path_node(const struct process *process, uint32_t root, uint32_t path, enum span_kind kind);

#endif
