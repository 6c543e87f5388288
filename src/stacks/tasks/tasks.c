#include "stacks/tasks/tasks.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/proc.h"
#include "stacks/jit/jit.h"
#include "stacks/tasks/state.h"

static void *table_find(const struct id_table *table, pid_t id)
{
    uint32_t place = map_get(&table->places, (uint64_t)id);
    return place ? table->entries.items[place - 1].item : NULL;
}

static void table_add(struct id_table *table, pid_t id, void *item)
{
    *VECTOR_PUSH(&table->entries) = (struct id_entry){id, item};
    map_put(&table->places, (uint64_t)id, (uint32_t)table->entries.count);
}

static void table_remove(struct id_table *table, pid_t id)
{
    uint32_t place = map_get(&table->places, (uint64_t)id);
    struct id_entry last = table->entries.items[--table->entries.count];
    table->entries.items[place - 1] = last;
    map_remove(&table->places, (uint64_t)last.id);
    map_put(&table->places, (uint64_t)last.id, place);
    map_remove(&table->places, (uint64_t)id);
}

static void table_free(struct id_table *table)
{
    map_free(&table->places);
    free(table->entries.items);
}

struct tasks *tasks_new(struct sample_writer *writer, bool asks_debuginfod)
{
    struct sample_queue *queue = sample_queue_start(writer, asks_debuginfod);
    if (!queue)
        return NULL;
    struct tasks *tasks = heap_zeroed(1, sizeof *tasks);
    tasks->queue = queue;
    tasks->binaries = binaries_new();
    tasks->unwinder = unwinder_new();
    tasks->pythons = pythons_new();
    tasks->pid_namespace = proc_pid_namespace();
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    sample_queue_stop(tasks->queue);
    pythons_free(tasks->pythons);
    unwinder_free(tasks->unwinder);
    binaries_free(tasks->binaries);
    table_free(&tasks->processes);
    table_free(&tasks->threads);
    free(tasks);
}

struct process *tasks_find_process(const struct tasks *tasks, pid_t pid)
{
    return table_find(&tasks->processes, pid);
}

struct thread *tasks_find_thread(const struct tasks *tasks, pid_t tid)
{
    return table_find(&tasks->threads, tid);
}

size_t tasks_thread_count(const struct tasks *tasks)
{
    return tasks->threads.entries.count;
}

struct thread *tasks_thread_at(const struct tasks *tasks, size_t index)
{
    return tasks->threads.entries.items[index].item;
}

bool tasks_have_interpreter(const struct tasks *tasks)
{
    return tasks->interpreter_count != 0;
}

void tasks_warn(struct tasks *tasks, char *warning)
{
    sample_queue_warn(tasks->queue, warning);
}

/* The id that a thread has for itself is the last in the line NSpid. */
static pid_t inner_id(const struct process_state *state, pid_t tid)
{
    char status[8192];
    if (state->pid_namespace == state->tasks->pid_namespace ||
        file_read_text(status, sizeof status, "/proc/%d/status", tid) <= 0)
        return tid;
    char *line = strstr(status, "\nNSpid:");
    if (!line)
        return tid;
    *strchrnul(line + 1, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    uint64_t id;
    return last && text_to_u64(last + 1, &id) ? (pid_t)id : tid;
}

static struct process_record *process_record(struct process_state *state)
{
    if (state->record)
        return state->record;
    pid_t pid = state->process.pid;
    char path[PATH_MAX];
    struct stat status;
    if (file_path(path, "/proc/%d/ns/pid", pid) == 0 && stat(path, &status) == 0)
        state->pid_namespace = status.st_ino;
    state->record = heap_zeroed(1, sizeof *state->record);
    state->record->about = (struct jit_process){pid, inner_id(state, pid), state->since_ns};
    for (size_t i = 0; i < state->fork_count; i++)
        state->record->forked_from[i] = state->ancestors[state->ancestor_count - 1 - i].process;
    return state->record;
}

struct thread_record *thread_record_new(struct thread *thread, bool has_ended)
{
    struct thread_state *state = thread_state(thread);
    struct process_state *process = process_state(thread->process);
    const struct follow_request *request = &thread->process->command->request;
    size_t ancestors_size = process->ancestor_count * sizeof *process->ancestors;
    struct thread_record *record = heap_zeroed(1, sizeof *record + ancestors_size);
    record->process = has_ended ? NULL : process_record(process); /* its process may end first */
    record->ancestor_count = process->ancestor_count;
    memcpy(record->ancestors, process->ancestors, ancestors_size);
    if (!state->record)
        state->inner_tid = inner_id(process, thread->tid);
    pid_t inner_pid =
        process->record ? process->record->about.inner_pid : inner_id(process, thread->process->pid);
    record->about = (struct sampled_thread){
        .pid = (uint32_t)inner_pid,
        .tid = (uint32_t)state->inner_tid,
        .pid_namespace = process->pid_namespace,
        .since_ns = process->since_ns,
        .rank_plus_one = request->rank_plus_one,
        .pass = request->pass,
        .name = heap_format("%s", thread->name),
        .program = heap_format("%s", process->program),
    };
    return record;
}

struct thread_record *thread_record(struct thread *thread)
{
    struct thread_state *state = thread_state(thread);
    if (!state->record)
        state->record = thread_record_new(thread, false);
    return state->record;
}

static void end_record(struct thread *thread)
{
    struct thread_state *state = thread_state(thread);
    thread_wake(thread, 0);
    if (state->record)
        sample_queue_end_thread(tasks_of(thread)->queue, state->record);
    state->record = NULL;
}

static void begin_program(struct process_state *state, const struct address_space *parent, uint64_t since_ns)
{
    struct process *process = &state->process;
    process->target = target_new(process->pid, process->command->ancestor);
    process->space = address_space_new(state->tasks->binaries, process->target, parent);
    state->python = python_new(state->tasks->pythons, process->space);
    state->since_ns = since_ns;
}

static void end_program(struct process_state *state)
{
    if (state->record)
        sample_queue_end_process(state->tasks->queue, state->record);
    state->record = NULL;
    python_free(state->python);
    state->tasks->interpreter_count -= state->has_interpreter;
    state->has_interpreter = false;
    state->hook_dump_inode = 0;
    state->fork_count = 0;
    address_space_free(state->process.space);
    target_free(state->process.target);
}

/* They are copied, since any of them may end first. A fork also copies generated code, whose names are in the
 * parent's files. */
static void inherit(struct process_state *child, struct process_state *parent, bool has_its_code)
{
    size_t nearest = min_u64(parent->ancestor_count, FORKS_MAX - 1);
    size_t oldest = min_u64(parent->ancestor_count - nearest, SAMPLED_ANCESTORS_MAX - FORKS_MAX);
    memcpy(child->ancestors, parent->ancestors, oldest * sizeof *child->ancestors);
    memcpy(child->ancestors + oldest, parent->ancestors + parent->ancestor_count - nearest,
           nearest * sizeof *child->ancestors);
    child->ancestor_count = oldest + nearest + 1;
    struct jit_process about = process_record(parent)->about;
    child->ancestors[oldest + nearest] = (struct ancestor){parent->pid_namespace, about};
    child->fork_count = has_its_code ? min_u64(parent->fork_count + 1, FORKS_MAX) : 0;
}

static void inherit_from_proc(struct process_state *child)
{
    struct proc_stat own;
    struct proc_stat other;
    if (proc_stat_read(&own, "%d", child->process.pid) != 0)
        return;
    struct process_state *parent =
        process_state(tasks_find_process(child->tasks, (pid_t)own.fields[STAT_PARENT]));
    uint64_t stack = own.fields[STAT_START_OF_STACK]; /* an exec would have moved it */
    if (parent)
        inherit(child, parent,
                stack && proc_stat_read(&other, "%d", parent->process.pid) == 0 &&
                    stack == other.fields[STAT_START_OF_STACK]);
}

static void note_inherited_dumps(struct process_state *state)
{
    size_t count;
    const struct mapping *mappings = address_space_mappings(state->process.space, &count);
    for (size_t i = 0; i < count; i++)
        if (jit_is_dump(mappings[i].name))
            sample_queue_add_jit_mapping(state->tasks->queue, process_record(state), mappings[i].event.path);
}

struct process *process_add(struct tasks *tasks, struct followed_command *command, pid_t pid,
                            const struct process *parent, uint64_t since_ns)
{
    struct process_state *state = heap_zeroed(1, sizeof *state);
    state->process = (struct process){.command = command, .pid = pid};
    state->tasks = tasks;
    state->pid_namespace = parent ? process_state(parent)->pid_namespace : tasks->pid_namespace;
    begin_program(state, parent ? parent->space : NULL, since_ns);
    if (parent) {
        text_copy(state->program, sizeof state->program, process_state(parent)->program);
        inherit(state, process_state(parent), true);
        note_inherited_dumps(state);
    } else {
        inherit_from_proc(state);
        file_read_text(state->program, sizeof state->program, "/proc/%d/comm", pid);
        process_read_mappings(&state->process);
    }
    command->process_count++;
    table_add(&tasks->processes, pid, state);
    return &state->process;
}

static void note_jit_mapping(struct process *process, struct mapping_event event)
{
    struct process_state *state = process_state(process);
    if (jit_wants_mapping(event.path))
        sample_queue_add_jit_mapping(state->tasks->queue, process_record(state), event.path);
    if (!jit_is_hook_dump(event.path) || event.inode == state->hook_dump_inode)
        return;
    event.time_ns = UINT64_MAX; /* it is still being written */
    int fd = mapped_file_open(process->target, 0, &event);
    if (fd < 0)
        return;
    state->hook_dump_inode = event.inode;
    sample_queue_set_hook_dump(state->tasks->queue, process_record(state), fd);
}

void process_map(struct process *process, const struct mapping_event *event)
{
    address_space_map(process->space, event);
    note_jit_mapping(process, *event);
}

void process_read_mappings(struct process *process)
{
    uint64_t generation = address_space_generation(process->space);
    address_space_read_proc(process->space);
    size_t count;
    const struct mapping *mappings = address_space_mappings(process->space, &count);
    for (size_t i = 0; i < count && address_space_generation(process->space) != generation; i++)
        note_jit_mapping(process, mappings[i].event);
}

struct thread *thread_add(struct process *process, pid_t tid, const char *name)
{
    struct thread_state *state = heap_zeroed(1, sizeof *state);
    struct thread *thread = &state->thread;
    *thread = (struct thread){.process = process, .tid = tid, .last_wait_call = -1};
    if (name)
        text_copy(thread->name, sizeof thread->name, name);
    else
        file_read_text(thread->name, sizeof thread->name, "/proc/%d/task/%d/comm", process->pid, tid);
    process->thread_count++;
    table_add(&tasks_of(thread)->threads, tid, state);
    return thread;
}

void thread_rename(struct thread *thread, const char *name)
{
    if (strcmp(thread->name, name) == 0)
        return;
    end_record(thread);
    text_copy(thread->name, sizeof thread->name, name);
}

void thread_exec(struct thread *thread, const char *name, uint64_t time_ns)
{
    struct process_state *process = process_state(thread->process);
    end_record(thread);
    end_program(process);
    begin_program(process, NULL, time_ns);
    text_copy(process->program, sizeof process->program, name);
    text_copy(thread->name, sizeof thread->name, name);
    table_remove(&process->tasks->threads, thread->tid);
    thread->tid = thread->process->pid;
    table_add(&process->tasks->threads, thread->tid, thread);
}

void thread_end(struct thread *thread)
{
    struct process *process = thread->process;
    struct tasks *tasks = tasks_of(thread);
    end_record(thread);
    table_remove(&tasks->threads, thread->tid);
    free(thread->source_data);
    free(thread);
    if (--process->thread_count)
        return;
    end_program(process_state(process));
    table_remove(&tasks->processes, process->pid);
    process->command->process_count--;
    free(process->source_data);
    free(process);
}
