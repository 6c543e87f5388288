#include "launch/pass_start.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

/* The sampler is told the time limits before it gets ready, so the start that they count from is set ahead.
 */
#define SAMPLER_HEAD_START_NS (50 * NS_PER_MS)

int pass_write_start(struct meta_writer *meta, const struct plan *plan, char **command)
{
    uint64_t start_ns = plan->start_ns;
    int error = meta_create(meta, plan->run_directory, plan->run_id, plan->place, start_ns, false);
    if (!error && plan->place.role != ROLE_EXCLUDED)
        error = plan_record_events(plan, meta);
    if (!error)
        error = meta_write_machine(meta);
    if (!error && plan->start_paused && plan->place.role != ROLE_EXCLUDED)
        error = meta_write(
            meta, &(struct meta_entry){.kind = BLOCK_PAUSE, .pause = {true, .monotonic_ns = start_ns}});
    for (char **argument = command; *argument && !error; argument++)
        error = meta_write(meta, &(struct meta_entry){.kind = BLOCK_COMMAND, .text = *argument});
    return error;
}

bool pass_start(struct plan *plan, struct meta_writer *meta, struct rank *rank, char **command,
                struct stack_access *stacks, pid_t pid)
{
    bool is_fixed = plan_has_time_limits(plan) && plan->stacks;
    plan->start_ns = clock_monotonic_ns() + SAMPLER_HEAD_START_NS;
    stack_access_open(stacks, rank, plan, pid);
    for (uint64_t left_ns; is_fixed && (left_ns = excess(plan->start_ns, clock_monotonic_ns()));)
        clock_sleep(left_ns);
    if (!is_fixed)
        plan->start_ns = clock_monotonic_ns();
    int error = pass_write_start(meta, plan, command);
    if (error)
        log_message("cannot write to %s: %s", plan->run_directory, file_error_text(error));
    return !error;
}
