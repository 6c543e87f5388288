/* The Boehm garbage collector: a span for each collection and its two halves, and the phases stw and other.
 *
 * libgc keeps one event callback. The hook takes that place, and wraps the setter and the getter so that
 * the program's own callback is chained and seems to be the only one. */
#include <link.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#include <ergon/ergon.h>

#include "hooks/core/attach.h"
#include "hooks/core/enabled.h"
#include "hooks/core/loaded.h"
#include "hooks/core/ranges.h"
#include "hooks/core/warn.h"
#include "hooks/core/wrapper.h"

#define VERSION "GC_get_version"
#define SETTER "GC_set_on_collection_event"
#define GETTER "GC_get_on_collection_event"

/* As GC_get_version() gives them. Events came with 7.6. */
#define OLDEST_VERSION 0x070600U
#define NEWEST_VERSION 0x08ffffU

/* GC_EventType */
enum event {
    EVENT_START = 0,
    EVENT_MARK_START = 1,
    EVENT_MARK_END = 2,
    EVENT_RECLAIM_START = 3,
    EVENT_RECLAIM_END = 4,
    EVENT_PRE_STOP_WORLD = 6,
    EVENT_POST_START_WORLD = 9,
};

typedef void (*event_callback)(enum event);
typedef void (*setter)(event_callback);
typedef event_callback (*getter)(void);

struct stage {
    ergon_id unit;
    bool open;
};

/* libgc holds its lock during every event, which guards these. */
static struct stage collect, mark, reclaim;
static ergon_id stw_phase, other_phase;
static bool world_is_stopped;

static _Atomic(event_callback) chained;

static void begin(struct stage *stage)
{
    if (!stage->open)
        range_begin(stage, stage->unit);
    stage->open = true;
}

static void end(struct stage *stage)
{
    if (stage->open)
        range_end(stage);
    stage->open = false;
}

/* Incremental collections have no EVENT_START. Both spans begin before the world stops, because the first
 * span of a unit may need a lock that a stopped thread holds. */
static void begin_marking(void)
{
    begin(&collect);
    ergon_phase(stw_phase);
    begin(&mark);
}

/* libgc says nothing when the program's stop function makes it give up before marking. */
static void end_abandoned(void)
{
    if (!collect.open)
        return;
    end(&mark);
    end(&collect);
    HOOK_WARN_ONCE(WARN_BOEHM_COLLECTION_ABANDONED);
}

static void record(enum event event)
{
    switch (event) {
    case EVENT_START:
        end_abandoned();
        begin(&collect);
        break;
    case EVENT_PRE_STOP_WORLD:
        world_is_stopped = true;
        begin_marking();
        break;
    case EVENT_MARK_START:
        /* A libgc built without threads has no events for the world. */
        if (!world_is_stopped)
            begin_marking();
        break;
    case EVENT_MARK_END:
        end(&mark);
        if (!world_is_stopped)
            ergon_phase(other_phase);
        break;
    case EVENT_POST_START_WORLD:
        world_is_stopped = false;
        ergon_phase(other_phase);
        /* Marking ran out of time, and the program goes on. */
        if (mark.open) {
            end(&mark);
            end(&collect);
        }
        break;
    case EVENT_RECLAIM_START:
        begin(&reclaim);
        break;
    case EVENT_RECLAIM_END:
        end(&reclaim);
        end(&collect);
        break;
    }
}

static void on_event(enum event event)
{
    /* A callback that got this function from libgc's own getter calls it in turn. */
    static bool inside;
    if (inside)
        return;
    inside = true;
    record(event);
    event_callback next = atomic_load(&chained);
    if (next)
        next(event);
    inside = false;
}

/* Keeps no pointer into libgc, which may be unloaded. */
static void take_callback(void)
{
    unsigned (*get_version)(void) = (unsigned (*)(void))loaded_find(VERSION);
    setter set = (setter)loaded_find(SETTER);
    getter get = (getter)loaded_find(GETTER);
    unsigned version = get_version();
    if (!set || !get || version < OLDEST_VERSION || version > NEWEST_VERSION) {
        HOOK_WARN_ONCE(WARN_BOEHM_VERSION, version >> 16, version >> 8 & 0xff);
        return;
    }
    event_callback current = get();
    if (current == on_event || !ranges_prepare())
        return;
    collect.unit = ergon_name("gc::collect");
    mark.unit = ergon_name("gc::mark");
    reclaim.unit = ergon_name("gc::reclaim");
    stw_phase = ergon_name("stw");
    other_phase = ergon_name("other");
    atomic_store(&chained, current);
    set(on_event);
}

static long set_callback(const struct wrapper *wrapper, long *words)
{
    /* Two plug-ins may each have a collector of their own, and only the first is recorded. */
    if (collect.unit && (void *)wrapper->target == loaded_find(SETTER)) {
        atomic_store(&chained, (event_callback)words[0]);
        /* Still called, because taking libgc's lock waits until the old callback has returned. */
        words[0] = (long)on_event;
    }
    return wrapper_forward(wrapper, words);
}

static long get_callback(const struct wrapper *wrapper, long *words)
{
    long callback = wrapper_forward(wrapper, words);
    return callback == (long)on_event ? (long)atomic_load(&chained) : callback;
}

/* Starts the recorder, which would otherwise map its buffers between libgc's first two sections of heap. What
 * a conservative collector keeps alive depends on whether those touch. */
static long initialise(const struct wrapper *wrapper, long *words)
{
    static atomic_bool started;
    if (other_phase && !atomic_exchange(&started, true))
        ergon_phase(other_phase);
    return wrapper_forward(wrapper, words);
}

static void wrap_import(const struct import *import)
{
    if (strcmp(import->name, "GC_init") == 0)
        wrapper_install(import, initialise, 0);
    else if (strcmp(import->name, SETTER) == 0)
        wrapper_install(import, set_callback, 0);
    else if (strcmp(import->name, GETTER) == 0)
        wrapper_install(import, get_callback, 0);
}

struct listing {
    int (*visit)(struct dl_phdr_info *file, size_t size, void *context);
    void *context;
    bool is_past_hooks;
};

static int visit_unless_own(struct dl_phdr_info *file, size_t size, void *context)
{
    struct listing *listing = context;
    const char *name = basename(file->dlpi_name);
    bool is_hooks = strcmp(name, HOOKS_LIBRARY) == 0;
    listing->is_past_hooks |= is_hooks;
    /* A libergon that came before the hooks is the program's, and is there without `ergon run` too. */
    if (is_hooks || strcmp(name, PRELOAD_LIBRARY) == 0 || strcmp(name, DEVICES_LIBRARY) == 0 ||
        (listing->is_past_hooks && strcmp(name, RECORDER_LIBRARY) == 0))
        return 0;
    return listing->visit(file, size, listing->context);
}

static long list_files(const struct wrapper *wrapper, long *words)
{
    struct listing listing = {(__typeof__(listing.visit))words[0], (void *)words[1], false};
    words[0] = (long)visit_unless_own;
    words[1] = (long)&listing;
    return wrapper_forward(wrapper, words);
}

/* libgc takes the data of every loaded file as roots, and the more roots there are, the less often it
 * collects. ergon's files hold none of the program's pointers, so it is not shown them. */
static void hide_own_files(const struct import *import)
{
    if (strcmp(import->name, "dl_iterate_phdr") == 0)
        wrapper_install(import, list_files, 0);
}

void boehm_attach(const struct symbol_object *file)
{
    bool is_libgc = loaded_find_in(file, VERSION) != NULL;
    if (is_libgc)
        imports_visit(file, hide_own_files);
    if (!hook_is_enabled("boehm"))
        return;
    if (is_libgc)
        take_callback();
    imports_visit(file, wrap_import);
}
