#include "stacks/python/python.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/proc.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "stacks/python/merge.h"
#include "stacks/python/thread_states.h"

/* Threads share them by a hash. */
#define PLANS 256

#define STALE_LIST_NS (50 * NS_PER_MS)
#define REFUSED_NS (100 * NS_PER_MS)

struct examined_binary {
    bool is_examined;
    struct interpreter *interpreter; /* NULL if it holds none */
    struct eval_facts *facts;
};

/* Room for one sample, and caches. It is large, and untouched until there is a Python. */
struct workspace {
    struct code_store store;
    struct callers callers;
    struct memory_plan plans[PLANS];
    struct live_stack live;
    struct call_stack merged;
};

struct pythons {
    VECTOR(struct examined_binary) binaries;
    struct workspace *workspace;
};

struct python {
    struct pythons *pythons;
    struct address_space *space;
    uint64_t generation_plus_one; /* of the mappings that were looked at */
    struct interpreter *interpreter;
    struct eval_facts *facts;
    uint64_t unreadable_since_ns; /* 0 if it could last be read */
    struct thread_states states;
    struct codes codes;
};

struct pythons *pythons_new(void)
{
    return heap_zeroed(1, sizeof(struct pythons));
}

void pythons_free(struct pythons *pythons)
{
    if (!pythons)
        return;
    VECTOR_EACH(examined, &pythons->binaries) {
        interpreter_free(examined->interpreter);
        free(examined->facts);
    }
    free(pythons->binaries.items);
    if (pythons->workspace) {
        python_names_free(&pythons->workspace->store.names);
        source_files_free(&pythons->workspace->store.sources);
    }
    free(pythons->workspace);
    free(pythons);
}

struct python *python_new(struct pythons *pythons, struct address_space *space)
{
    struct python *python = heap_zeroed(1, sizeof *python);
    python->pythons = pythons;
    python->space = space;
    return python;
}

static void forget_interpreter(struct python *python)
{
    if (python->interpreter)
        codes_clear(&python->codes);
    free(python->states.all.items);
    python->states = (struct thread_states){0};
    python->interpreter = NULL;
}

void python_free(struct python *python)
{
    if (python)
        forget_interpreter(python);
    free(python);
}

static const struct examined_binary *examine(struct pythons *pythons, struct binary *binary)
{
    struct examined_binary *examined = VECTOR_AT(&pythons->binaries, binary->number);
    if (!examined->is_examined && (examined->interpreter = interpreter_find(binary))) {
        examined->facts = heap_zeroed(1, sizeof *examined->facts);
        pythons->workspace = pythons->workspace ?: heap_zeroed(1, sizeof *pythons->workspace);
    }
    examined->is_examined = true;
    return examined;
}

/* Takes the first that is mapped: an extension may bring a libpython that never runs, since the executable's
 * symbols come first. Of the files that no stack has touched, only the likely ones are opened. */
static void find_interpreter(struct python *python)
{
    size_t count;
    const struct mapping *mappings = address_space_mappings(python->space, &count);
    python->generation_plus_one = address_space_generation(python->space) + 1;
    for (size_t i = 0; i < count; i++) {
        const struct mapping *mapping = &mappings[i];
        if (!mapping->is_resolved && (i == 0 || interpreter_is_likely(mapping->name)))
            address_space_find(python->space, mapping->start);
        const struct examined_binary *examined =
            mapping->is_resolved && mapping->binary ? examine(python->pythons, mapping->binary) : NULL;
        struct interpreter *found = examined ? examined->interpreter : NULL;
        if (!found)
            continue;
        if (found != python->interpreter || found->runtime + mapping->bias != python->states.runtime) {
            forget_interpreter(python);
            python->interpreter = found;
            python->facts = examined->facts;
            python->states =
                (struct thread_states){&found->layout, .runtime = found->runtime + mapping->bias};
            python->codes = (struct codes){&python->pythons->workspace->store, .layout = &found->layout};
        }
        return;
    }
    forget_interpreter(python);
}

static bool is_out_of_date(struct python *python, const struct call_stack *stack)
{
    for (uint32_t i = 0; !python->interpreter && i < stack->count; i++)
        if (stack->sites[i].binary && examine(python->pythons, stack->sites[i].binary)->interpreter)
            return true;
    return python->generation_plus_one != address_space_generation(python->space) + 1;
}

bool python_is_present(struct python *python)
{
    if (python->generation_plus_one != address_space_generation(python->space) + 1)
        find_interpreter(python);
    return python->interpreter && python->interpreter->is_known;
}

static void read_listed(struct python *python, pid_t tid, struct live_stack *live)
{
    live_stack_clear(live);
    VECTOR_EACH(state, &python->states.all)
        if (state->tid == tid &&
            thread_state_is_current(&python->states, &python->codes.store->memory, state))
            live_stack_add(live, &python->codes, state->address);
}

static bool has_binary(const struct call_stack *stack, const struct binary *binary)
{
    for (uint32_t i = 0; i < stack->count; i++)
        if (stack->sites[i].binary == binary)
            return true;
    return false;
}

/* Most threads whose stacks never reach the interpreter have no state, but one may be on a coroutine's. */
static bool needs_reading(const struct python *python, pid_t tid, const struct call_stack *stack,
                          uint64_t now_ns)
{
    VECTOR_EACH(state, &python->states.all)
        if (state->tid == tid)
            return true;
    return !stack->is_whole || has_binary(stack, python->interpreter->binary) ||
           now_ns > python->states.next_list_ns + STALE_LIST_NS;
}

static void read_thread(struct python *python, pid_t tid, struct live_stack *live)
{
    struct memory *memory = &python->codes.store->memory;
    read_listed(python, tid, live);
    if ((!live->count || thread_states_may_nest(&python->states, memory)) &&
        thread_states_list(&python->states, memory, python->codes.now_ns))
        read_listed(python, tid, live);
}

static char *warn_of_version(const struct interpreter *interpreter)
{
    char version[32] = "old or stripped", oldest[8], newest[8];
    if (interpreter->version)
        snprintf(version, sizeof version, "%u.%u", interpreter->version >> 24,
                 interpreter->version >> 16 & 0xff);
    snprintf(oldest, sizeof oldest, "3.%d", PYTHON_OLDEST);
    snprintf(newest, sizeof newest, "3.%d", PYTHON_NEWEST);
    return warning_new(WARN_PYTHON_UNKNOWN, interpreter->binary->name, version, oldest, newest);
}

/* A process that has just ended or called exec() cannot be read either. */
static bool is_refused(struct python *python, const struct live_stack *live)
{
    struct memory *memory = &python->codes.store->memory;
    uint64_t now_ns = python->codes.now_ns, word;
    if (live->count || memory_read(memory, python->states.runtime, &word, sizeof word)) {
        python->unreadable_since_ns = 0;
        return false;
    }
    python->unreadable_since_ns = python->unreadable_since_ns ?: now_ns;
    return now_ns - python->unreadable_since_ns > REFUSED_NS && !proc_is_gone(target_pid(memory->target));
}

static char *warn_once(struct interpreter *interpreter)
{
    if (interpreter->was_warned_of)
        return NULL;
    interpreter->was_warned_of = true;
    return interpreter->is_known ? warning_new(WARN_PYTHON_UNREADABLE, interpreter->binary->name)
                                 : warn_of_version(interpreter);
}

char *python_add_frames(struct python *python, pid_t tid, const struct snapshot *snapshot,
                        struct call_stack *stack)
{
    if (is_out_of_date(python, stack))
        find_interpreter(python);
    struct interpreter *interpreter = python->interpreter;
    if (!interpreter || !interpreter->is_known)
        return interpreter && (!stack->count || has_binary(stack, interpreter->binary))
                   ? warn_once(interpreter)
                   : NULL;
    uint64_t now_ns = clock_monotonic_ns();
    if (!needs_reading(python, tid, stack, now_ns))
        return NULL;
    struct workspace *workspace = python->pythons->workspace;
    struct target *target = address_space_target(python->space);
    workspace->callers.thread = hash_u64((uint64_t)target_pid(target) << 32 | (uint32_t)tid);
    struct memory_plan *plan = &workspace->plans[workspace->callers.thread % PLANS];
    memory_start(&workspace->store.memory, target, plan);
    codes_start_sample(&python->codes, now_ns);
    read_thread(python, tid, &workspace->live);
    if (is_refused(python, &workspace->live))
        return warn_once(interpreter);
    struct merge merge = {
        .interpreter = interpreter,
        .facts = python->facts,
        .codes = &python->codes,
        .callers = &workspace->callers,
        .snapshot = snapshot,
        .native = stack,
        .live = &workspace->live,
        .merged = &workspace->merged,
    };
    if (merge_stacks(&merge)) {
        stack->count = workspace->merged.count;
        stack->is_whole = workspace->merged.is_whole;
        memcpy(stack->sites, workspace->merged.sites, stack->count * sizeof *stack->sites);
    }
    memory_plan(&workspace->store.memory, plan);
    return NULL;
}
