#include "stacks/python/thread_states.h"

#include "base/clock.h"

#define STATES_MAX 16384

/* So that listing takes at most about 1% of the time, however many threads there are. */
#define REST_NS_PER_STEP (200 * NS_PER_US)

/* Where glibc's struct pthread has the thread's id, as its _thread_db_pthread_tid says. */
#if defined(__aarch64__)
#define PTHREAD_TID 208
#else
#define PTHREAD_TID 720
#endif

/* 3.10 keeps no id, and the first releases of 3.11 keep the parent's after a fork. */
static pid_t tid_of(const struct python_layout *layout, struct memory *memory, pid_t pid, uint64_t state,
                    uint64_t pthread)
{
    pid_t tid =
        layout->thread_tid == LAYOUT_NONE ? 0 : (pid_t)memory_word(memory, state + layout->thread_tid);
    if (layout->minor >= 12 || tid == pid)
        return tid;
    pid_t libcs = (pid_t)memory_number(memory, pthread + PTHREAD_TID, sizeof libcs);
    return !tid || libcs == pid ? libcs : tid;
}

bool thread_states_list(struct thread_states *states, struct memory *memory, uint64_t now_ns)
{
    const struct python_layout *layout = states->layout;
    if (now_ns < states->next_list_ns)
        return false;
    uint32_t steps = 0;
    states->all.count = 0;
    states->has_subinterpreters = false;
    states->newest_interpreter = memory_word(memory, states->runtime + layout->runtime_interpreters);
    for (uint64_t interpreter = states->newest_interpreter; is_pointer(interpreter) && steps++ < STATES_MAX;
         interpreter = memory_word(memory, interpreter + layout->interpreter_next)) {
        states->has_subinterpreters = interpreter != states->newest_interpreter;
        for (uint64_t state = memory_word(memory, interpreter + layout->interpreter_threads);
             is_pointer(state) && steps++ < STATES_MAX;
             state = memory_word(memory, state + layout->thread_next)) {
            uint64_t pthread = memory_word(memory, state + layout->thread_pthread);
            pid_t tid = tid_of(layout, memory, target_pid(memory->target), state, pthread);
            *VECTOR_PUSH(&states->all) = (struct thread_state){state, pthread, tid};
        }
    }
    states->next_list_ns = now_ns + steps * REST_NS_PER_STEP;
    return true;
}

bool thread_states_may_nest(const struct thread_states *states, struct memory *memory)
{
    return states->has_subinterpreters ||
           memory_word(memory, states->runtime + states->layout->runtime_interpreters) !=
               states->newest_interpreter;
}

bool thread_state_is_current(const struct thread_states *states, struct memory *memory,
                             const struct thread_state *state)
{
    return memory_word(memory, state->address + states->layout->thread_pthread) == state->pthread;
}
