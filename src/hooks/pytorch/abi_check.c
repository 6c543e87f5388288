/* Tries the hook's idea of libtorch's interface on the library that is loaded. A mangled name says nothing of
 * a structure's layout or of a result's type, and any release may change those. */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hidden_child.h"
#include "base/pages.h"
#include "base/util.h"
#include "hooks/core/loaded.h"
#include "hooks/pytorch/abi.h"
#include "hooks/pytorch/shims.h"

#define PATIENCE_S 10

/* StepCallbacks has 96 bytes, and RecordFunction under 400. */
#define STEP_WORDS 128
#define RECORD_FUNCTION_WORDS 1024

#define EACH_FUNCTION(X)                                                                                     \
    X(void, query, (void), RANGE_QUERY)                                                                      \
    X(uint64_t, add, (struct callback), "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE")       \
    X(void, remove, (uint64_t), "_ZN2at14removeCallbackEm")                                                  \
    X(bool, has_callbacks, (void), "_ZN2at12hasCallbacksEv")                                                 \
    X(bool, is_enabled, (void), "_ZN2at23isRecordFunctionEnabledEv")                                         \
    X(void, enable, (bool), "_ZN2at20enableRecordFunctionEb")                                                \
    X(void, construct, (void *, void *), "_ZN2at14RecordFunctionC1EONS_13StepCallbacksE")                    \
    X(void, set_async, (void *), "_ZN2at14RecordFunction9_setAsyncEv")                                       \
    X(void, start, (void *), "_ZN2at14RecordFunction17runStartCallbacksEv")                                  \
    X(void, destroy, (void *), "_ZN2at14RecordFunctionD1Ev")

struct trial {
#define DECLARE(result, member, parameters, symbol) result(*member) parameters; /* NOLINT(*-parentheses) */
    EACH_FUNCTION(DECLARE)
    const struct libtorch *libtorch;
    bool is_alone;       /* no other callback, such as torch.profiler's, would see it or blur it */
    const char *failure; /* if the step under way does not pass; NULL before the first */
    unsigned scope_count;
    uintptr_t plain_step[STEP_WORDS];
    _Alignas(64) uintptr_t step[STEP_WORDS];
    _Alignas(64) uintptr_t record_function[RECORD_FUNCTION_WORDS];
};

static const void *started;
static const void *ended;

void pytorch_begin_trial(const void *record_function)
{
    started = record_function;
}

static void end_trial(const void *record_function, void *context)
{
    ended = context ? NULL : record_function;
}

/* Fetches what an operator would run, given a callback with its first `count` flags set. Returns whether that
 * callback is among it. */
static bool fetch_step(struct trial *trial, unsigned count)
{
    struct callback callback = {pytorch_start_trial, end_trial, .sampling_probability = 1};
    memset(callback.flags, true, count);
    memset(trial->step, 0, sizeof trial->step);
    uint64_t handle = trial->add(callback);
    pytorch_call_query(trial->step, (void *)trial->query, SCOPE_OPERATOR);
    trial->remove(handle);
    return memmem(trial->step, sizeof trial->step, &callback, 2 * sizeof(void *)) != NULL;
}

static bool has_new_need(const struct trial *trial)
{
    const uint8_t *before = (const uint8_t *)trial->plain_step;
    const uint8_t *now = (const uint8_t *)trial->step;
    for (size_t i = 0; i < sizeof trial->step; i++)
        if (before[i] == false && now[i] == true)
            return true;
    return false;
}

/* The first flag that changes what an operator needs is the one after the last scope. */
static bool count_scopes(struct trial *trial)
{
    memcpy(trial->plain_step, trial->step, sizeof trial->step);
    for (unsigned count = 1; count <= MOST_SCOPES && fetch_step(trial, count + 1); count++) {
        if (has_new_need(trial)) {
            trial->scope_count = count;
            return true;
        }
    }
    return false;
}

static bool run_range(struct trial *trial)
{
    void *range = trial->record_function;
    trial->construct(range, trial->step);
    const char *name = trial->libtorch->name(range);
    bool is_sound = name && !*name && !trial->libtorch->is_async(range);
    trial->set_async(range);
    is_sound &= trial->libtorch->is_async(range);
    if (trial->is_alone)
        trial->start(range);
    trial->destroy(range);
    return is_sound && (!trial->is_alone || (started == range && ended == range));
}

static bool passes(struct trial *trial)
{
    trial->failure = "its RecordFunctionCallback has another layout";
    if (!fetch_step(trial, 1) || (trial->is_alone && !count_scopes(trial)) || !fetch_step(trial, 1))
        return false;
    trial->failure = "its RecordFunction has other conventions";
    return run_range(trial);
}

static void give_up(int signal)
{
    (void)signal;
    syscall(SYS_exit_group, 1);
}

/* The child shares the program's memory, and old kernels end all that do when one dumps core. */
static int run_in_child(void *trial)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGALRM};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
        sigaction(fatal[i], &(struct sigaction){.sa_handler = give_up}, NULL);
        sigaddset(&caught, fatal[i]);
    }
    sigprocmask(SIG_UNBLOCK, &caught, NULL);
    alarm(PATIENCE_S);
    syscall(SYS_close, STDERR_FILENO);
    return !passes(trial);
}

static const char *run(struct trial *trial)
{
#define FIND(result, member, parameters, symbol)                                                             \
    if (!(trial->member = (__typeof__(trial->member))loaded_find(symbol)))                                   \
        return "it lacks " symbol;
    EACH_FUNCTION(FIND)
    bool was_enabled = trial->is_enabled();
    trial->enable(true);
    trial->is_alone = !trial->has_callbacks();
    /* An emulator, or a limit on processes, may allow no such child. */
    bool has_passed = hidden_child_run(run_in_child, trial) && trial->failure;
    if (!trial->failure)
        has_passed = passes(trial);
    trial->enable(was_enabled);
    return has_passed ? NULL : trial->failure;
}

const char *pytorch_trial(const struct libtorch *libtorch, unsigned *scope_count)
{
    struct trial *trial = pages_reserve(sizeof *trial);
    if (!trial)
        return "there is no memory to try it";
    trial->libtorch = libtorch;
    trial->scope_count = USUAL_SCOPE_COUNT;
    const char *failure = run(trial);
    if (!failure)
        *scope_count = trial->scope_count;
    pages_free(trial, sizeof *trial);
    return failure;
}
