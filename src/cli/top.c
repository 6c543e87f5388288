/* ergon top */
#include <limits.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/threads/progress.h"
#include "cli/commands.h"
#include "cli/query_options.h"
#include "cli/screen.h"
#include "output/report/print.h"

#define UNITS_WITHOUT_SCREEN 20
#define LINES_AROUND_UNITS 7

/* It rests for at least this many times as long as a look takes, so that it takes little from the job. */
#define REST_FACTOR 4

struct top {
    char *directory;
    uint64_t delay_ns;
    uint64_t frames; /* 0: until the run ends */
    struct query query;
    char *sort; /* as the key s has left it */
    struct screen screen;
    struct activity looks[2];
    struct activity *now; /* one of those */
};

static const char *const sort_keys[] = {"calls", "energy", NULL};

#define FIELD(member) OPTION_FIELD(struct top, member)
static const struct option_spec options[] = {
    {"delay", 'd', "SECONDS", "between frames", VALUE_DECIMAL, FIELD(delay_ns), .preset = "1",
     .least = 10 * NS_PER_MS, .most = 3600 * NS_PER_S, .unit = NS_PER_S,
     .wanted = "seconds, from 0.01 to 3600"},
    {"frames", 'n', "N", "stop after N frames", VALUE_NUMBER, FIELD(frames), .least = 1},
    {"sort", 0, "KEY", "calls, or a metric (default: time)", VALUE_EVENTS, FIELD(query.sort),
     OPTION_CHOICES(sort_keys)},
    {.include = row_options, FIELD(query)},
    {0},
};

/* Goes through the metrics that are shown, then calls if there are any, and then starts again. */
static void sort_by_next(struct top *top)
{
    const struct result *table = &top->now->table;
    bool by_calls = top->query.sort && strcmp(top->query.sort, "calls") == 0;
    size_t next = by_calls ? METRIC_TIME : table->sort_metric + 1;
    while (next < table->metrics.count &&
           (table->metrics.items[next].is_domain || !table->metrics.items[next].available))
        next++;
    next = next == table->metrics.count && result_is_by_code(table) ? METRIC_TIME : next;
    free(top->sort);
    top->query.sort = top->sort =
        heap_format("%s", next < table->metrics.count ? table->metrics.items[next].name : "calls");
}

/* Returns NULL, or a message for free(). */
static char *arrange(const struct top *top)
{
    struct result *table = &top->now->table;
    int height = screen_height(&top->screen);
    table->query.sort = top->query.sort;
    table->query.top =
        height == INT_MAX ? UNITS_WITHOUT_SCREEN : max_u64(excess((uint64_t)height, LINES_AROUND_UNITS), 1);
    return result_arrange(table);
}

static bool draw(const struct top *top)
{
    AUTO_FREE char *frame = NULL;
    size_t size = 0;
    struct terminal terminal = terminal_of(stdout);
    terminal.stream = heap_checked(open_memstream(&frame, &size));
    free(arrange(top));
    live_write(&terminal, top->now);
    if (top->screen.reads_keys)
        fprintf(terminal.stream, "%ss: order   q: quit%s", terminal.dim, terminal.plain);
    fclose(terminal.stream);
    return screen_show(&top->screen, frame);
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

/* Each of these returns NULL, or a message for free(). */
static char *look(struct top *top)
{
    const struct activity *before = top->now;
    top->now = &top->looks[before == top->looks];
    activity_free(top->now);
    return activity_take(top->now, before, top->directory, &top->query);
}

static char *watch(struct top *top)
{
    char *error = NULL;
    for (uint64_t frames = 1;
         !error && draw(top) && top->now->table.facts.is_running && frames != top->frames; frames++) {
        if (!rest(top,
                  max_u64(top->delay_ns, REST_FACTOR * excess(clock_wall_ns(), top->now->taken_wall_ns))))
            break;
        error = look(top);
    }
    return error;
}

static bool show(struct top *top)
{
    progress_begin("reading the run");
    AUTO_FREE char *error = look(top);
    progress_end();
    error = error ? error : arrange(top);
    if (!error) {
        screen_open(&top->screen);
        error = watch(top);
        screen_close(&top->screen);
    }
    if (error)
        log_message("%s", error);
    if (error || top->now->table.facts.is_running || !top->screen.is_terminal)
        return !error;
    /* The screen is gone, so a run that has ended leaves its summary. */
    top->query.top = UNITS_WITHOUT_SCREEN;
    return report_print(stdout, top->directory,
                        &(struct report_options){top->query, .format = output_formats});
}

static int run_top(void *context, const struct command_line *line)
{
    struct top *top = context;
    AUTO_FREE char *typed = options_repeat(line, (const char *const[]){"delay", "frames", NULL});
    top->query.typed = typed;
    top->now = top->looks;
    top->directory = choose_run(line);
    bool succeeded = top->directory && show(top);
    activity_free(&top->looks[0]);
    activity_free(&top->looks[1]);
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
                "  ergon top --by rank,phase\n"
                "  ergon top -n 3 --filter MPI_ > frames.txt",
    .options = options,
    .operands.type = VALUE_RUN,
    .settings_size = sizeof(struct top),
    .run = run_top,
};
