/* The Boehm garbage collector: a span for each collection and its two halves, and the phases stw and other.
 *
 * libgc keeps one event callback. The hook takes that place, and interposes the setter and the getter so that
 * the program's own callback is chained and seems to be the only one. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include <ergon/ergon.h>

#include "hooks/chosen.h"
#include "hooks/loaded.h"
#include "hooks/ranges.h"
#include "hooks/warn.h"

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

/* libgc's GC_init() takes nothing, but other runtimes use the name too, so the registers pass through. */
typedef long (*initialiser)(long, long, long, long, long, long);

ERGON_API long GC_init(long a, long b, long c, long d, long e, long f);
ERGON_API void GC_set_on_collection_event(event_callback callback);
ERGON_API event_callback GC_get_on_collection_event(void);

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
    HOOK_WARN_ONCE("libgc abandoned a collection without notice, so that gc::collect lasted until the next");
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

/* Keeps no pointer into libgc, which may be unloaded. Returns libgc's setter if the hook is in place. */
static setter try_to_attach(void)
{
    unsigned (*get_version)(void) = (unsigned (*)(void))loaded_find("GC_get_version").address;
    if (!get_version || !hook_chosen("boehm"))
        return NULL;
    setter set = (setter)loaded_find(SETTER).address;
    getter get = (getter)loaded_find(GETTER).address;
    unsigned version = get_version();
    if (!set || !get || version < OLDEST_VERSION || version > NEWEST_VERSION) {
        HOOK_WARN_ONCE(
            "collections were not recorded: this is libgc %u.%u, and the hook knows the events of 7.6 to 8",
            version >> 16, version >> 8 & 0xff);
        return NULL;
    }
    event_callback current = get();
    if (current == on_event)
        return set;
    if (!ranges_prepare())
        return NULL;
    collect.unit = ergon_name("gc::collect");
    mark.unit = ergon_name("gc::mark");
    reclaim.unit = ergon_name("gc::reclaim");
    stw_phase = ergon_name("stw");
    other_phase = ergon_name("other");
    atomic_store(&chained, current);
    set(on_event);
    return set;
}

static setter attach(void)
{
    int saved_errno = errno;
    setter set = try_to_attach();
    errno = saved_errno;
    return set;
}

/* A program need not call GC_init(): its first allocation does, inside libgc. */
__attribute__((constructor)) static void attach_if_linked(void)
{
    attach();
}

/* The function that the code at `caller` would have reached without the hooks. Two plug-ins may each have
 * a collector of their own. Only then is dlsym() used, since it allocates and malloc() may be libgc's. */
static void *original(const char *name, const void *caller)
{
    if (loaded_count(name) < 2)
        return loaded_find(name).address;
    int saved_errno = errno;
    void *function = dlsym(RTLD_NEXT, name);
    Dl_info info;
    void *library =
        !function && dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library) {
        function = dlsym(library, name);
        dlclose(library);
    }
    dlerror();
    errno = saved_errno;
    return function ? function : loaded_find(name).address;
}

long GC_init(long a, long b, long c, long d, long e, long f)
{
    initialiser initialise = (initialiser)original("GC_init", __builtin_return_address(0));
    attach();
    return initialise ? initialise(a, b, c, d, e, f) : 0;
}

void GC_set_on_collection_event(event_callback callback)
{
    setter set = (setter)original(SETTER, __builtin_return_address(0));
    if (!set)
        return;
    if (set == attach()) {
        atomic_store(&chained, callback);
        /* Still called, because taking libgc's lock waits until the old callback has returned. */
        callback = on_event;
    }
    set(callback);
}

event_callback GC_get_on_collection_event(void)
{
    getter get = (getter)original(GETTER, __builtin_return_address(0));
    event_callback callback = get ? get() : NULL;
    return callback == on_event ? atomic_load(&chained) : callback;
}
