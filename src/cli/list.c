/* ergon list: the events that this machine offers, each proven by opening it, and the hooks. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/map.h"
#include "base/log.h"
#include "base/text.h"
#include "base/threads/progress.h"
#include "base/warnings/warning.h"
#include "cli/commands.h"
#include "cli/nvidia_chip.h"
#include "events/counters/catalogue.h"
#include "events/counters/rusage.h"
#include "events/names/parser_state.h"
#include "hooks/core/names.h"
#include "output/terminal.h"

/* The kernel takes about 60 ms to close a tracepoint. */
#define MAX_SLOW_PROOFS 32
#define MAX_NOTES 64
#define LEAST_WIDTH 40
#define HOOK_WIDTH 8
#define KIND_WIDTH 10
#define STATUS_WIDTH 19

struct row {
    char name[EVENT_NAME_SIZE];
    const char *kind;
    const char *status;
    unsigned note; /* from 1; 0 for none */
};

struct listing {
    const char *pattern; /* or NULL */
    const char *chip;    /* or NULL */
    bool all;
    bool warnings;
    struct core_pmus cores;

    const struct catalogue_section *section;
    unsigned proofs;                  /* in this section */
    unsigned left_out[MAX_NOTES + 1]; /* unavailable events of this section, by note */
    bool summarised;

    VECTOR(struct row) rows;
    struct string_set notes;
};

static unsigned number_note(struct listing *listing, const char *note)
{
    char text[EVENT_NOTE_SIZE];
    text_copy(text, sizeof text, note);
    /* The hint, which ends a note, is to run this command. */
    for (struct warning_part part = {0}; warning_next_part(note, &part);)
        if (strcmp(part.name, "hint") == 0)
            text[part.start - note - strlen("; ")] = '\0';
    warning_text(text, sizeof text, text);

    if (!text[0] || listing->notes.strings.count == MAX_NOTES)
        return string_set_find(&listing->notes, text);
    return string_set_add(&listing->notes, text) + 1;
}

static void add_row(struct listing *listing, const char *name, const char *status, unsigned note)
{
    struct row *row = VECTOR_PUSH(&listing->rows);
    *row = (struct row){.kind = listing->section->kind, .status = status, .note = note};
    text_escape(row->name, sizeof row->name, name, TEXT_TERMINAL);
}

static bool matches(const char *pattern, const char *name)
{
    if (!strpbrk(pattern, "*?["))
        return strcasestr(name, pattern) != NULL;
    const char *after_pmu = strstr(name, "::");
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           (after_pmu && fnmatch(pattern, after_pmu + 2, FNM_CASEFOLD) == 0);
}

static const char *status_of(const struct event *event)
{
    if (event->source == EVENT_UNAVAILABLE)
        return "unavailable";
    if (event->source == EVENT_FROM_USAGE)
        return usage_origin(event->usage);
    return event->exclude_kernel && event->class != EVENT_CLOCK ? "user mode only" : "works";
}

static void consider(void *context, const char *name)
{
    struct listing *listing = context;
    if (listing->pattern && !matches(listing->pattern, name))
        return;
    if (listing->section->slow && !listing->all && listing->proofs++ >= MAX_SLOW_PROOFS) {
        add_row(listing, name, "not tried",
                number_note(listing, "tracepoints are slow to try; narrow the pattern, or add --all"));
        return;
    }
    struct event event;
    if (!catalogue_try_open(name, &listing->cores, &event))
        return;
    unsigned note = number_note(listing, event.note);
    if (event.source == EVENT_UNAVAILABLE && listing->section->numerous && !listing->all && !listing->pattern)
        listing->left_out[note]++;
    else
        add_row(listing, name, status_of(&event), note);
}

static void collect_section(struct listing *listing, const struct catalogue_section *section)
{
    listing->section = section;
    listing->proofs = 0;
    memset(listing->left_out, 0, sizeof listing->left_out);
    if (listing->pattern || !section->slow)
        section->each(consider, listing);

    for (unsigned note = 0; note <= listing->notes.strings.count; note++) {
        unsigned count = listing->left_out[note];
        if (!count)
            continue;
        char name[32];
        snprintf(name, sizeof name, "(%u event%s)", count, plural(count));
        add_row(listing, name, "unavailable", note);
        listing->summarised = true;
    }
}

static void collect(struct listing *listing)
{
    core_pmus_find(&listing->cores);
    for (const struct catalogue_section *section = catalogue_sections; section->kind; section++)
        collect_section(listing, section);

    /* An alias, a raw code or a breakpoint is in no section, but can still be tried. */
    static const struct catalogue_section given = {.kind = "as given"};
    if (listing->pattern && !listing->rows.count) {
        listing->section = &given;
        consider(listing, listing->pattern);
    }
}

/* A name is there to be copied, so one that is too long gets a line of its own and is never cut. */
static void print_row(const struct row *row, int name_width)
{
    bool own_line = strlen(row->name) > (size_t)name_width;
    if (own_line)
        puts(row->name);
    printf("%-*s  %-*s  %s", name_width, own_line ? "" : row->name, KIND_WIDTH, row->kind, row->status);
    if (row->note)
        printf(" [%u]", row->note);
    putchar('\n');
}

static void print_table(const struct listing *listing, const struct terminal *terminal)
{
    static const struct row heading = {"event", "kind", "status", 0};
    size_t longest = strlen(heading.name);
    VECTOR_EACH(row, &listing->rows)
        longest = max_u64(longest, strlen(row->name));
    int name_width = (int)min_u64(longest, (size_t)terminal->width - (2 + KIND_WIDTH + 2 + STATUS_WIDTH));

    print_row(&heading, name_width);
    VECTOR_EACH(row, &listing->rows)
        print_row(row, name_width);
    if (listing->notes.strings.count)
        putchar('\n');
    for (unsigned i = 0; i < listing->notes.strings.count; i++) {
        char lead[16];
        snprintf(lead, sizeof lead, "[%u] ", i + 1);
        terminal_wrap(terminal, "", lead, listing->notes.strings.items[i]);
    }
}

static bool shows_hook(const struct listing *listing, const struct hook_name *hook)
{
    return !listing->pattern || matches(listing->pattern, hook->name) ||
           strcasecmp(listing->pattern, "hook") == 0 || strcasecmp(listing->pattern, "hooks") == 0;
}

/* Returns whether there was any to show. */
static bool print_hooks(const struct listing *listing, const struct terminal *terminal)
{
    bool any = false;
    for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++) {
        if (!shows_hook(listing, &hook_names[i]))
            continue;
        if (!any)
            printf("%s%-*s  records\n", listing->rows.count ? "\n" : "", HOOK_WIDTH, "hook");
        any = true;
        char lead[32];
        snprintf(lead, sizeof lead, "%-*s  ", HOOK_WIDTH, hook_names[i].name);
        terminal_wrap(terminal, "", lead, hook_names[i].description);
    }
    return any;
}

/* Says what was not shown. */
static void print_hints(const struct listing *listing, const struct terminal *terminal)
{
    if (listing->rows.count)
        putchar('\n');
    if (listing->summarised)
        terminal_say(terminal, "", "'ergon list --all' names every unavailable event.");
    for (const struct catalogue_section *section = catalogue_sections; section->kind; section++) {
        char cause[EVENT_NOTE_SIZE];
        if (section->obstacle && section->obstacle(cause))
            terminal_say(terminal, "", "No %s events: %s.", section->kind,
                         warning_text(cause, sizeof cause, cause));
        else if (section->slow && !listing->pattern)
            terminal_say(terminal, "", "For %s events give a pattern, as in 'ergon list sched:'.",
                         section->kind);
    }
}

static void print_no_match(const char *pattern)
{
    struct suggestion suggestion = {.typed = pattern};
    for (const struct catalogue_section *section = catalogue_sections; section->kind; section++)
        section->each(parser_offer, &suggestion);
    char safe[EVENT_NAME_SIZE];
    text_escape(safe, sizeof safe, pattern, TEXT_TERMINAL);
    printf("No event matches '%s'.\n", safe);
    text_escape(safe, sizeof safe, suggestion.nearest, TEXT_TERMINAL);
    if (safe[0])
        printf("Did you mean '%s'?\n", safe);
}

static void show_machine(struct listing *listing)
{
    progress_begin("trying each event");
    collect(listing);
    progress_end();
    struct terminal terminal = terminal_for_prose(stdout, LEAST_WIDTH);
    if (listing->rows.count)
        print_table(listing, &terminal);
    bool found = print_hooks(listing, &terminal) || listing->rows.count;
    if (!found)
        print_no_match(listing->pattern);
    if (!found || !listing->pattern)
        print_hints(listing, &terminal);
    free(listing->rows.items);
    string_set_free(&listing->notes);
}

static int list(void *settings, const struct command_line *line)
{
    struct listing *listing = settings;
    if (line->operand_count > 1) {
        log_message("list takes one pattern, but got %d; quote a glob so that the shell leaves it alone",
                    line->operand_count);
        return EXIT_ERROR;
    }
    listing->pattern = line->operands[0] && line->operands[0][0] ? line->operands[0] : NULL;
    if (listing->warnings)
        list_warnings(listing->pattern, matches);
    else if (listing->chip)
        return chip_list(listing->chip, listing->pattern, listing->all, matches) ? 0 : EXIT_ERROR;
    else
        show_machine(listing);
    return 0;
}

static const struct option_spec options[] = {
    {"all", 'a', NULL,
     "name every unavailable event, and try every tracepoint or metric that PATTERN matches", VALUE_SWITCH,
     OPTION_FIELD(struct listing, all)},
    {"chip", 0, "CHIP", "show an NVIDIA chip's metrics; needs no GPU", VALUE_TEXT,
     OPTION_FIELD(struct listing, chip)},
    {"warnings", 0, NULL, "show the codes of ergon's warnings, and their wording", VALUE_SWITCH,
     OPTION_FIELD(struct listing, warnings)},
    {0},
};

const struct command_spec command_list = {
    .name = "list",
    .summary = "show the events that this machine can count",
    .usage = "[--all] [--chip CHIP | --warnings] [PATTERN]",
    .description = "Shows which events can be counted here, by opening each one, and the hooks.\n"
                   "PATTERN is part of a name or a glob, in either case. Tracepoints need one.",
    .examples = "  ergon list\n  ergon list cache\n  ergon list 'syscalls:sys_enter_read*'\n"
                "  ergon list --chip GH100 dram__bytes",
    .options = options,
    .operands.type = VALUE_EVENTS,
    .settings_size = sizeof(struct listing),
    .run = list,
};
