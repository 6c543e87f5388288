#include "hooks/openmp/region.h"

#include <stdatomic.h>
#include <string.h>

#include "base/pages.h"
#include "base/text.h"
#include "hooks/core/enabled.h"
#include "hooks/core/symbol.h"
#include "hooks/core/symbol_cache.h"
#include "hooks/pytorch/shims.h"

#define PREFIX "omp::"
#define LONGEST_NAME 65536 /* that ergon_name() takes */

/* The default TLS model allocates on a thread's first access. */
static _Thread_local struct {
    struct region *led;
    struct region_member member;
} self __attribute__((tls_model("initial-exec")));

static _Atomic ergon_id wait_unit;

bool regions_prepare(void)
{
    if (!hook_is_enabled("openmp"))
        return false;
    atomic_store(&wait_unit, ergon_name(PREFIX "wait"));
    return true;
}

/* Returns false if no symbol fits in `unit`. `*id` is 0 where the symbol says nothing of the source: Clang's
 * ".omp_outlined.", or libomp after a tail call from it. Both mean a region directly inside another. */
static bool name_after_symbol(const void *code, char *unit, size_t size, ergon_id *id)
{
    char *name = stpcpy(unit, PREFIX);
    if (!symbol_name(code, name, size - strlen(PREFIX)))
        return false;
    bool is_unnamed = *name == '.' || text_starts_with(name, "__kmp");
    name[strcspn(name, ".")] = '\0'; /* as in foo._omp_fn.0 and foo.constprop.0 */
    *id = is_unnamed ? 0 : ergon_name(unit);
    return true;
}

/* Only a name that fills the room on the stack is worth the page faults of more. */
static uintptr_t name_function(const void *code)
{
    char unit[2048] = "";
    ergon_id id = 0;
    bool is_named = name_after_symbol(code, unit, sizeof unit, &id);
    char *larger = !is_named && unit[sizeof unit - 1] ? pages_reserve(LONGEST_NAME) : NULL;
    is_named = is_named || (larger && name_after_symbol(code, larger, LONGEST_NAME, &id));
    pages_free(larger, LONGEST_NAME);
    if (is_named)
        return id;
    symbol_location(code, unit + strlen(PREFIX), sizeof unit - strlen(PREFIX));
    return ergon_name(unit);
}

static ergon_id name_region(const void *code)
{
    static struct symbol_cache units;
    ergon_id unit = code ? (ergon_id)symbol_cache_get(&units, code, name_function) : 0;
    if (unit)
        return unit;
    return self.member.unit ? self.member.unit : ergon_name(PREFIX "parallel");
}

/* The jump leaves the hooks once PyTorch has run an operator. */
static bool pytorch_is_recorded(void)
{
    return !symbol_is_in_hooks(atomic_load(&pytorch_operator_query));
}

void region_begin(struct region *region, enum region_source source, const void *code)
{
    *region =
        (struct region){.source = source, .leader = &self, .outer = self.led, .outer_member = self.member};
    /* An operator's regions are how it does its own work, and their names are those of templates. */
    if (pytorch_is_recorded())
        region->span = ergon_current();
    if (!region->span) {
        region->unit = name_region(code);
        ergon_begin(region->unit);
        region->span = ergon_current();
    }
    self.led = region;
    self.member = (struct region_member){.unit = region->unit};
}

void region_end(struct region *region)
{
    region_work();
    if (region->unit)
        ergon_end(region->unit);
    self.led = region->outer;
    self.member = region->outer_member;
}

struct region *region_led(void)
{
    return self.led;
}

void region_enter(struct region *region)
{
    if (region->leader == &self) {
        region->entered = true;
        return;
    }
    /* A span left open in the last region has kept this thread assisting. */
    if (self.member.assisted && self.member.state != MEMBER_AWAY)
        ergon_assist_end();
    self.member = (struct region_member){0};
    if (!region->span)
        return;
    ergon_assist_begin(region->span);
    /* An assist has no effect on a span that a filter left out, or that reads the whole process. */
    if (ergon_current() == region->span)
        self.member = (struct region_member){.unit = region->unit, .assisted = region->span};
    else
        ergon_assist_end();
}

void region_wait(void)
{
    struct region_member *member = &self.member;
    if (member->state != MEMBER_WORKING)
        return;
    /* A thread with a span of its own open cannot leave it, so its wait is set apart as a child. */
    if (member->assisted && ergon_current() == member->assisted) {
        member->state = MEMBER_AWAY;
        ergon_assist_end();
    } else if (member->unit) {
        member->state = MEMBER_WAITING_IN_SPAN;
        ergon_begin(atomic_load(&wait_unit));
    } else {
        member->state = MEMBER_WAITING;
    }
}

bool region_work(void)
{
    struct region_member *member = &self.member;
    bool waited = member->state != MEMBER_WORKING;
    if (member->state == MEMBER_AWAY)
        ergon_assist_begin(member->assisted);
    else if (member->state == MEMBER_WAITING_IN_SPAN)
        ergon_end(atomic_load(&wait_unit));
    member->state = MEMBER_WORKING;
    return waited;
}

struct task_run region_task_begin(ergon_token maker)
{
    struct task_run run = {.was_waiting = region_work()};
    run.assists = maker && maker != ergon_current_path();
    if (run.assists)
        ergon_assist_begin(maker);
    return run;
}

void region_task_end(struct task_run run)
{
    if (run.assists)
        ergon_assist_end();
    if (run.was_waiting)
        region_wait();
}
