#include "devices/ascend/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/warnings/codes.h"
#include "probe/recorder.h"

struct msprof_library msprof_library;

static const char *const candidates[] = {MSPROF_LIBRARIES};

static struct {
    size_t next;
    char cause[256];     /* why none has served */
    char path[PATH_MAX]; /* too large for some threads' stacks */
} search;

void msprof_warn(const char *row, ...)
{
    static _Atomic bool warned;
    if (atomic_exchange(&warned, true))
        return;
    char message[1024];
    FORMAT_VARARGS(warning_vformat, message, sizeof message, row);
    /* `ergon run` prints the report's warnings. */
    if (!recorder.plan.launcher_pid)
        recorder_log(message);
    sigset_t saved;
    recorder_lock(&saved);
    if (!recorder_is_off())
        recorder_warn("%s", message);
    recorder_unlock(&saved);
}

static const char *remedy(int code)
{
    switch (code) {
    case ACL_ERROR_REPEAT_INITIALIZE:
    case ACL_ERROR_PROF_ALREADY_RUN:
    case ACL_ERROR_PROF_API_CONFLICT:
        return "the program, its acl.json or the msprof command is profiling already; use one at a time";
    case ACL_ERROR_INVALID_FILE:
        return "CANN refuses the output path; choose a plain one with --msprof-output (ERGON_MSPROF_OUTPUT)";
    case ACL_ERROR_PROF_NOT_RUN:
        return "profiling had ended, as it does at aclFinalize()";
    case ACL_ERROR_PROF_MODULES_UNSUPPORTED:
        return "this CANN lacks a bit of --msprof-mask (ERGON_MSPROF_MASK)";
    default:
        return "a run must begin after aclInit(); CANN's log, by default in ~/ascend/log, has the cause";
    }
}

bool msprof_check(const char *call, int code)
{
    if (code)
        msprof_warn(WARN_MSPROF_CALL_FAILED, call, code, remedy(code));
    return !code;
}

static void note_stub(const char *name)
{
    snprintf(search.cause, sizeof search.cause, "%s is only a link stub", name);
}

/* A stub prints on the program's stdout when it is called, so where CANN puts them is looked at first. */
static bool lies_among_stubs(const void *function)
{
    Dl_info info;
    if (!dladdr(function, &info) || !realpath(info.dli_fname, search.path))
        return false;
    char *name = strrchr(search.path, '/');
    return strstr(search.path, "/devlib/") || strstr(search.path, "/lib64/stub/") ||
           (name - search.path >= 5 && text_starts_with(name - 5, "/stub/"));
}

#define RESOLVE(function, name)                                                                              \
    (msprof_library.function = (__typeof__(msprof_library.function))dlsym(handle, name))

static bool load_calls(const char *name)
{
    void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle || !RESOLVE(init, "aclprofInit") || !RESOLVE(finalize, "aclprofFinalize") ||
        !RESOLVE(create_config, "aclprofCreateConfig") || !RESOLVE(destroy_config, "aclprofDestroyConfig") ||
        !RESOLVE(start, "aclprofStart") || !RESOLVE(stop, "aclprofStop")) {
        const char *cause = dlerror();
        /* That a later library is absent says less than what was wrong with an earlier one. */
        if (cause && (!search.cause[0] || !text_starts_with(cause, name)))
            text_copy(search.cause, sizeof search.cause, cause);
        return false;
    }
    if (lies_among_stubs((void *)msprof_library.init)) {
        note_stub(name);
        return false;
    }
    msprof_library.has_stamps =
        RESOLVE(create_stamp, "aclprofCreateStamp") && RESOLVE(destroy_stamp, "aclprofDestroyStamp") &&
        RESOLVE(set_stamp_message, "aclprofSetStampTraceMessage") &&
        RESOLVE(range_start, "aclprofRangeStart") && RESOLVE(range_stop, "aclprofRangeStop");
    return true;
}

static void load_runtime(void)
{
    void *handle = dlopen(MSPROF_RUNTIME_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (handle && RESOLVE(get_device, "aclrtGetDevice") &&
        lies_among_stubs((void *)msprof_library.get_device))
        msprof_library.get_device = NULL;
    dlerror(); /* or the program would find our failure there */
}

static bool load_next(void)
{
    while (search.next < ARRAY_SIZE(candidates))
        if (load_calls(candidates[search.next++])) {
            load_runtime();
            return true;
        }
    msprof_warn(WARN_MSPROF_NO_LIBRARY, candidates[0], candidates[1], candidates[2], search.cause);
    return false;
}

bool msprof_library_load(void)
{
    return search.next || load_next();
}

bool msprof_library_init(void)
{
    static char path[PATH_MAX];
    const struct plan *plan = &recorder.plan;
    int error = plan->msprof_output[0] ? file_path(path, "%s", plan->msprof_output)
                                       : file_path(path, "%s/" MSPROF_DEFAULT_OUTPUT, plan->run_directory);
    error = error ? error : file_make_directories(path);
    if (error) {
        msprof_warn(WARN_MSPROF_CANNOT_WRITE, path, file_error_text(error));
        return false;
    }
    int code;
    while ((code = msprof_library.init(path, strlen(path))) == ACL_ERROR_COMPILING_STUB_MODE) {
        note_stub(candidates[search.next - 1]);
        if (!load_next())
            return false;
    }
    return msprof_check("aclprofInit", code);
}
