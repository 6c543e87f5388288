/* ergon: time and counters per unit of work.
 *
 * No initialisation is needed. Unless the program runs under `ergon run` or with ERGON=1, which
 * ERGON_MSPROF=1 implies, nothing is recorded. Every function may be called from any thread, keeps errno,
 * and never stops the program: misuse and failures become warnings in the report.
 *
 * Define ERGON_DISABLE, with any value, to compile ergon out: every call then does nothing, and the program
 * needs no library. Arguments are still evaluated. */
#ifndef ERGON_ERGON_H
#define ERGON_ERGON_H

#include <stdint.h>

/* With no optimiser, only this keeps ergon's symbols out. With one, GCC may refuse it through a pointer. */
#if defined(ERGON_DISABLE) && defined(__GNUC__) && !defined(__OPTIMIZE__)
#define ERGON_PRIVATE_INLINE __inline__ __attribute__((__always_inline__))
#else
#define ERGON_PRIVATE_INLINE __inline__
#endif

#if defined(ERGON_DISABLE)
#define ERGON_API static ERGON_PRIVATE_INLINE
#elif defined(__has_attribute)
/* noplt saves a jump on each call, and keeps lazy binding from running inside the first span. */
#if __has_attribute(noplt)
#define ERGON_API __attribute__((visibility("default"), noplt))
#else
#define ERGON_API __attribute__((visibility("default")))
#endif
#else
#define ERGON_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A unit of work. Valid in the process that named it and in its forked children. 0 is never valid. */
typedef uint32_t ergon_id;

/* One span. 0 is never valid. */
typedef uint64_t ergon_token;

/* Returns the id of the unit called `name`, which is copied. The same name always gives the same id,
 * whether or not anything is recorded. Returns 0 for NULL. */
ERGON_API ergon_id ergon_name(const char *name);

/* Begins a span of `unit` on the calling thread. Spans nest. */
ERGON_API void ergon_begin(ergon_id unit);

/* Ends the calling thread's innermost span of `unit`. Spans still open inside it end with it. */
ERGON_API void ergon_end(ergon_id unit);

/* Begins a span that may overlap others and may end on another thread. It is a child of the calling
 * thread's innermost span, and measures time only. Returns 0 when nothing is recorded. */
ERGON_API ergon_token ergon_async_begin(ergon_id unit);

/* Ends a span from ergon_async_begin(). A token is good for one call. */
ERGON_API void ergon_async_end(ergon_token span);

/* Returns the calling thread's innermost open span, or the one that it is assisting; 0 if there is none or
 * nothing is recorded. The token is good until that span ends. */
ERGON_API ergon_token ergon_current(void);

/* The same for work that is queued, and may run after that span has ended: the token stands for the span's
 * unit and callers, and stays good. Returns 0 also for a span that a filter leaves out. */
ERGON_API ergon_token ergon_current_path(void);

/* Until ergon_assist_end(), the calling thread's counts go to `span`, which may be async, and spans that it
 * begins are that span's children. Time is not added to it. Assists nest. With a stale or zero token the
 * pair does nothing, and is counted in a warning. */
ERGON_API void ergon_assist_begin(ergon_token span);
ERGON_API void ergon_assist_end(void);

/* The whole process enters `phase`, an id from ergon_name(). It starts in the phase "other". Neither this
 * nor a span call uses malloc() unless msprof is on or a filter meets a mangled C++ name, so a collector may
 * call them with the world stopped. */
ERGON_API void ergon_phase(ergon_id phase);

/* Adds a counter of the program's own, which is reported like an event in spans that begin from now on.
 * `read` is called at each span boundary, on that span's thread, and returns the thread's count so far,
 * which must not fall. It must stay callable while spans are recorded. `unit`, such as "bytes", may be NULL.
 * Both strings are copied. Returns 0, also when nothing is recorded; or -EINVAL, -EEXIST or -ENOSPC. */
ERGON_API int ergon_counter(const char *name, const char *unit, uint64_t (*read)(void *context),
                            void *context);

/* Leaves what every thread of the process does out of the results, until ergon_resume(). A span that is
 * partly paused counts with its other part. Pauses do not nest: one resume ends them all. */
ERGON_API void ergon_pause(void);
ERGON_API void ergon_resume(void);

/* Returns 1 if this process runs under `ergon run` or ERGON=1, paused or not, and 0 otherwise. */
ERGON_API int ergon_active(void);

/* Adds `message`, which is copied, to the warnings of the report. It is not printed by this process. */
ERGON_API void ergon_warn(const char *message);

/* Begins a run of CANN's profiler, msprof, on `count` Ascend devices, whose ids are as for aclrtSetDevice().
 * With a count of 0 it takes those of --msprof-devices. Call it after aclInit(). Runs may nest and overlap,
 * on the same devices too, and spans that begin in one become its stamps. Returns 0 if no run began, as
 * always without --msprof or ERGON_MSPROF=1. This and the next two are not for signal handlers. */
ERGON_API ergon_token ergon_msprof_begin(const uint32_t *devices, uint32_t count);

/* Ends a run, on any thread. It does not wait for the devices. A zero or used token is ignored. */
ERGON_API void ergon_msprof_end(ergon_token run);

/* Ends every run, and has msprof write its results. None begins afterwards. exit() does the same; call this
 * before aclFinalize(), or before the process ends in another way. */
ERGON_API void ergon_msprof_finish(void);

/* A call into a shared library costs more than a program should pay while nothing is recorded, so these two
 * are also macros that look first. Calling the functions themselves is always right. */
#if defined(__GNUC__) && !defined(ERGON_NO_MACROS) && !defined(ERGON_DISABLE)
extern __attribute__((visibility("default"))) int ergon_may_record;

static __inline__ void ergon_begin_if_recording(ergon_id unit)
{
    if (__atomic_load_n(&ergon_may_record, __ATOMIC_RELAXED))
        ergon_begin(unit);
}

static __inline__ void ergon_end_if_recording(ergon_id unit)
{
    if (__atomic_load_n(&ergon_may_record, __ATOMIC_RELAXED))
        ergon_end(unit);
}

#define ergon_begin(...) ergon_begin_if_recording(__VA_ARGS__)
#define ergon_end(...) ergon_end_if_recording(__VA_ARGS__)
#endif

#ifdef ERGON_DISABLE
#include "disabled.h"
#endif

#ifdef __GNUC__
/* Declares a span that lasts until its block is left, by any way but longjmp(). Exceptions end it too: in C,
 * with -fexceptions. The name is a string literal, and is looked up once. Write one a line. */
#define ERGON_SPAN(literal) ERGON_PRIVATE_SPAN("" literal)

/* As ERGON_SPAN(), with the name of the enclosing function. */
#define ERGON_SPAN_FUNCTION() ERGON_PRIVATE_SPAN(&__func__[0])

/* As ERGON_SPAN(), with an id from ergon_name(). The argument is evaluated once. */
#define ERGON_SPAN_ID(unit)                                                                                  \
    const ergon_id ERGON_PRIVATE_LOCAL(ergon_span_, __LINE__)                                                \
        __attribute__((__cleanup__(ergon_private_leave), __unused__)) = ergon_private_enter(unit)

/* The rest is not for use by programs. */

#define ERGON_PRIVATE_JOIN(prefix, line) prefix##line
#define ERGON_PRIVATE_LOCAL(prefix, line) ERGON_PRIVATE_JOIN(prefix, line)

/* When disabled, the name is checked and left out of the program. */
#ifdef ERGON_DISABLE
#define ERGON_PRIVATE_SPAN(name) ERGON_SPAN_ID(sizeof *(name))
#else
#define ERGON_PRIVATE_SPAN(name)                                                                             \
    static ergon_id ERGON_PRIVATE_LOCAL(ergon_unit_, __LINE__);                                              \
    ERGON_SPAN_ID(ergon_private_name_once(&ERGON_PRIVATE_LOCAL(ergon_unit_, __LINE__), name))

static __inline__ ergon_id ergon_private_name_once(ergon_id *known, const char *name)
{
    /* Threads that race here store the same id. */
    ergon_id unit = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (__builtin_expect(!unit, 0)) {
        unit = ergon_name(name);
        __atomic_store_n(known, unit, __ATOMIC_RELEASE);
    }
    return unit;
}
#endif

static ERGON_PRIVATE_INLINE ergon_id ergon_private_enter(ergon_id unit)
{
    ergon_begin(unit);
    return unit;
}

static ERGON_PRIVATE_INLINE void ergon_private_leave(const ergon_id *unit)
{
    ergon_end(*unit);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
