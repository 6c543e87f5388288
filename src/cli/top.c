/* ergon top */
#include <limits.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/threads/progress.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/screen.h"
#include "output/report/live.h"

#define UNITS_WITHOUT_SCREEN 20
#define LINES_AROUND_UNITS 7

/* It rests for at least this many times as long as a look takes, so that it takes little from the job. */
#define REST_FACTOR 4

struct top {
    char *directory;
    uint64_t delay_ns;
    uint64_t frames; /* 0: until the run ends */
    struct view_options view;
    char *sort; /* as the key s has left it */
    struct screen screen;
    struct activity now;
    struct activity before;
};

static const char *const sort_keys[] = {"calls", "energy", NULL};

#define FIELD(member) OPTION_FIELD(struct top, member)
static const struct option_spec options[] = {
    {"delay", 'd', "SECONDS", "between frames", VALUE_DECIMAL, FIELD(delay_ns), .preset = "1",
     .least = 10 * NS_PER_MS, .most = 3600 * NS_PER_S, .unit = NS_PER_S,
     .wanted = "seconds, from 0.01 to 3600"},
    {"frames", 'n', "N", "stop after N frames", VALUE_NUMBER, FIELD(frames), .least = 1},
    {"sort", 0, "KEY", "calls, or a metric (default: time)", VALUE_EVENTS, FIELD(view.sort),
     OPTION_CHOICES(sort_keys)},
    {"filter", 0, "REGEX", "keep the units that match", VALUE_FILTER, FIELD(view.include),
     .may_be_empty = true},
    {0},
};

/* Returns the number of the metric that it sorts by; or their count, for calls; or more, for one that is not
 * there. */
static size_t sort_place(const struct top *top)
{
    const struct profile *profile = &top->now.profile;
    for (size_t metric = 0; metric < profile->metrics.count; metric++)
        if (!top->sort || strcmp(top->sort, profile->metrics.items[metric].name) == 0)
            return metric;
    return profile->metrics.count + (top->sort && strcmp(top->sort, "calls") != 0);
}

static void sort_by_next(struct top *top)
{
    const struct profile *profile = &top->now.profile;
    size_t next = sort_place(top) + 1;
    while (next < profile->metrics.count &&
           (profile->metrics.items[next].is_domain || !profile->metrics.items[next].available))
        next++;
    free(top->sort);
    top->sort =
        next > profile->metrics.count
            ? NULL
            : heap_format("%s", next == profile->metrics.count ? "calls" : profile->metrics.items[next].name);
}

static bool draw(const struct top *top)
{
    char *frame = NULL;
    size_t size = 0;
    struct terminal terminal = terminal_of(stdout);
    terminal.stream = heap_checked(open_memstream(&frame, &size));
    int height = screen_height(&top->screen);
    size_t most =
        height == INT_MAX ? UNITS_WITHOUT_SCREEN : max_u64(excess((uint64_t)height, LINES_AROUND_UNITS), 1);
    live_write(&terminal, &top->now, &top->before,
               &(struct live_options){top->sort, top->view.include, most});
    if (top->screen.reads_keys)
        fprintf(terminal.stream, "%ss: order   q: quit%s", terminal.dim, terminal.plain);
    fclose(terminal.stream);
    bool shown = screen_show(&top->screen, frame);
    free(frame);
    return shown;
}

/* Returns false if it is to stop. */
static bool rest(struct top *top, uint64_t length_ns)
{
    uint64_t until_ns = clock_monotonic_ns() + length_ns;
    for (int key; (key = screen_wait(&top->screen, until_ns)) != SCREEN_TIMEOUT;) {
        if (key == 's')
            sort_by_next(top);
        if (key == 'q' || key == SCREEN_QUIT || !draw(top))
            return false;
    }
    return true;
}

/* Returns NULL, or a message for free(). */
static char *watch(struct top *top)
{
    for (uint64_t frames = 1; draw(top) && top->now.profile.facts.is_running && frames != top->frames;
         frames++) {
        if (!rest(top, max_u64(top->delay_ns, REST_FACTOR * excess(clock_wall_ns(), top->now.taken_wall_ns))))
            break;
        activity_free(&top->before);
        top->before = top->now;
        char *error = activity_take(&top->now, top->directory);
        if (error)
            return error;
    }
    return NULL;
}

static bool show(struct top *top)
{
    progress_begin("reading the run");
    char *error = activity_take(&top->now, top->directory);
    progress_end();
    if (!error && sort_place(top) > top->now.profile.metrics.count)
        error = heap_format(
            "cannot sort by '%s': use calls, or a metric that 'ergon report' shows for this run", top->sort);
    if (!error) {
        screen_open(&top->screen);
        error = watch(top);
        screen_close(&top->screen);
    }
    if (error)
        log_message("%s", error);
    bool succeeded = !error;
    free(error);
    if (!succeeded || top->now.profile.facts.is_running || !top->screen.is_terminal)
        return succeeded;
    /* The screen is gone, so a run that has ended leaves its summary. */
    struct view_options view = {.include = top->view.include, .sort = top->sort, .top = UNITS_WITHOUT_SCREEN};
    return report_print(stdout, top->directory,
                        &(struct report_options){.view = view, .format = output_formats});
}

static int run_top(void *context, const struct command_line *line)
{
    struct top *top = context;
    top->sort = top->view.sort ? heap_format("%s", top->view.sort) : NULL;
    top->directory = report_choose_run(line);
    bool succeeded = top->directory && show(top);
    activity_free(&top->now);
    activity_free(&top->before);
    free(top->sort);
    free(top->directory);
    return succeeded ? 0 : EXIT_ERROR;
}

const struct command_spec command_top = {
    .name = "top",
    .summary = "watch a running job",
    .usage = "[DIR] [OPTION]...",
    .description = "Shows what the job that is writing DIR is doing now. Without DIR, it takes the\n"
                   "newest run here. The key s changes the order, and q quits.",
    .examples = "  ergon top\n"
                "  ergon top ergon-runs/job-4711 --sort energy --delay 5\n"
                "  ergon top -n 3 --filter MPI_ > frames.txt",
    .options = options,
    .operands.type = VALUE_RUN,
    .settings_size = sizeof(struct top),
    .run = run_top,
};
