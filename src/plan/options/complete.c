#include "plan/options/complete.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/counters/catalogue.h"
#include "format/read/bench.h"
#include "format/read/reader.h"

const char *complete_begin(const char *word, size_t skipped)
{
    printf("words %zu\n", skipped);
    return word + skipped;
}

void complete_offer(const char *typed, const char *candidate, const char *description)
{
    if (!text_starts_with(candidate, typed) || strpbrk(candidate, "\t\n"))
        return;
    fputs(candidate, stdout);
    if (description)
        putchar('\t');
    for (const char *next = description; next && *next; next++)
        putchar(*next == '\n' ? ' ' : *next);
    putchar('\n');
}

static void offer_event(void *typed, const char *name)
{
    complete_offer(typed, name, NULL);
    /* libpfm's PMU::EVENT may also be written without its PMU. */
    const char *after_pmu = strstr(name, "::");
    if (after_pmu)
        complete_offer(typed, after_pmu + 2, NULL);
}

/* They are not tried, which would take too long. Thousands of them would hide the usual ones. */
static void offer_events(const char *typed)
{
    complete_offer(typed, "time", NULL);
    for (const struct catalogue_section *section = catalogue_sections; section->kind; section++)
        if (*typed || !(section->numerous || section->slow))
            section->each(offer_event, (void *)typed);
}

/* Adds a line to `*found` for each. `parent` is as it is to be shown: empty, or with a slash at its end. */
static void find_runs(char **found, const char *typed, const char *parent)
{
    DIRECTORY_EACH(entry, parent[0] ? parent : ".", NULL) {
        struct run_marker run;
        struct bench_marker bench;
        AUTO_FREE char *shown = heap_format("%s%s", parent, entry.name);
        if (text_starts_with(shown, typed) && !strpbrk(shown, "\t\n") &&
            (layout_read_marker(entry.path, &run) == 0 || bench_read_marker(entry.path, &bench) == 0))
            heap_append(found, "\n", shown);
    }
}

/* Where there is no run to offer, any directory may lead to one. */
static void complete_run(const char *typed)
{
    const char *slash = strrchr(typed, '/');
    AUTO_FREE char *parent = heap_copy(typed, slash ? (size_t)(slash + 1 - typed) : 0);
    AUTO_FREE char *found = NULL;
    find_runs(&found, typed, parent);
    if (!slash)
        find_runs(&found, typed, LAYOUT_DEFAULT_PARENT "/");
    if (found)
        printf("words 0\n%s\n", found);
    else
        puts("directories 0");
}

/* The value starts `skipped` bytes into `word`. */
static void complete_value(const struct option_spec *value, const char *word, size_t skipped)
{
    if (value->type == VALUE_RUN) {
        complete_run(word);
        return;
    }
    if (value->type == VALUE_FILE || value->type == VALUE_DIRECTORY) {
        printf("%s %zu\n", value->type == VALUE_FILE ? "files" : "directories", skipped);
        return;
    }
    bool is_list = value->type == VALUE_LIST || value->type == VALUE_EVENTS;
    const char *comma = is_list ? strrchr(word + skipped, ',') : NULL;
    const char *typed = complete_begin(word, comma ? (size_t)(comma + 1 - word) : skipped);
    for (size_t i = 0; option_choice(value, i); i++)
        complete_offer(typed, option_choice(value, i), NULL);
    if (value->type == VALUE_EVENTS)
        offer_events(typed);
}

void complete_offer_option(const char *typed, const struct option_spec *option)
{
    AUTO_FREE char *name = heap_format("--%s", option->name);
    AUTO_FREE char *help = options_describe(option);
    complete_offer(typed, name, help);
    if (option->letter && typed[0] && typed[1] == option->letter)
        complete_offer(typed, (char[]){'-', option->letter, '\0'}, help);
}

/* An option that takes a value. */
struct valued {
    const struct option_spec *value; /* NULL if the word holds no such option */
    size_t start;                    /* of the value in the same word, or 0 if it is the next word */
};

static struct valued find_valued(const option_rows *rows, const char *word)
{
    bool is_long = word[1] == '-';
    /* Switches may come before a letter, as in -qe. */
    for (size_t end = is_long ? strcspn(word, "=") : 2; end <= strlen(word); end++) {
        VECTOR_EACH(row, rows) {
            const struct option_spec *option = row->option;
            bool is_it = is_long ? strlen(option->name) == end - 2 && text_starts_with(word + 2, option->name)
                                 : option->letter == word[end - 1];
            if (is_it && option->argument && (word[end] || !option->is_value_optional))
                return (struct valued){option, word[end] ? end + is_long : 0};
        }
        if (is_long)
            break;
    }
    return (struct valued){0};
}

void complete_arguments(const struct command_spec *command, int count, char **words)
{
    const char *last = words[count - 1];
    option_rows rows = options_rows(command);
    bool takes_options = true;
    for (int i = 0; i < count; i++) {
        bool is_option = takes_options && words[i][0] == '-';
        struct valued option = is_option ? find_valued(&rows, words[i]) : (struct valued){0};
        if (!is_option && command->operands.type == VALUE_COMMAND) {
            printf("command %d\n", count - 1 - i);
        } else if (i == count - 1 && option.start) {
            complete_value(option.value, last, option.start);
        } else if (i == count - 1 && is_option) {
            complete_begin(last, 0);
            VECTOR_EACH(row, &rows)
                complete_offer_option(last, row->option);
        } else if (i == count - 1) {
            complete_value(&command->operands, last, 0);
        } else if (option.value && !option.start && ++i == count - 1) {
            complete_value(option.value, last, 0);
        } else {
            takes_options &= option.value || strcmp(words[i], "--") != 0;
            continue;
        }
        break;
    }
    free(rows.items);
}
