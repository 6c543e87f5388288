#include "plan/input/input.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/map.h"
#include "format/record/meta.h"
#include "job/lead_rank.h"
#include "output/report/output.h"
#include "plan/input/keys.h"
#include "plan/input/value.h"

#define MERGE_KEY "<<"
#define SETTING_COUNT KEY_JOBS

struct setting {
    const struct element *key; /* NULL if it is not given */
    const struct element *map;
    char *text;
};

/* The top level, or a job. */
struct scope {
    bool is_job;
    const struct element *jobs;
    struct setting settings[SETTING_COUNT];
};

struct reader {
    struct document document;
    struct input *input;
    const struct run_values *flags;
    struct string_set unused;
    unsigned first_differing[OPTION_COUNT]; /* the line of the job that contradicts `whole_run` */
};

static bool take_setting(struct reader *reader, struct setting *setting, const struct element *map,
                         const struct element *key, const struct element *element)
{
    if (setting->map == map && setting->key != key)
        return document_fail(&reader->document, key->line,
                             "duplicate key: '%s' means the same as '%s' on line %u", key->text,
                             setting->key->text, setting->key->line);
    if (setting->key)
        return true;
    struct value value = {.document = &reader->document, .key = key->text};
    bool read = value_read(&value, key_find(key->text), element);
    *setting = (struct setting){key, map, value.text ? value.text : heap_format("%s", "")};
    return read;
}

static bool fail_unknown(const struct reader *reader, const struct element *key)
{
    struct suggestion suggestion = key_suggest(key->text);
    if (suggestion.nearest[0])
        return document_fail(&reader->document, key->line, "unknown key '%s'; did you mean '%s'?", key->text,
                             suggestion.nearest);
    return document_fail(
        &reader->document, key->line,
        "unknown key '%.80s'; the keys are rocprofv3's and the options of 'ergon run --help'", key->text);
}

static bool take_pair(struct reader *reader, struct scope *scope, const struct element *map,
                      const struct element *key, const struct element *element)
{
    int meaning = key_find(key->text);
    switch (meaning) {
    case KEY_UNKNOWN:
        /* A key may be there only to hold what the jobs refer to. */
        return (!scope->is_job && element->anchored) || fail_unknown(reader, key);
    case KEY_COMMENT:
        return true;
    case KEY_UNUSED:
        string_set_add(&reader->unused, key->text);
        return true;
    case KEY_JOBS:
        scope->jobs = scope->jobs ? scope->jobs : element;
        return !scope->is_job ||
               document_fail(&reader->document, key->line, "a job cannot have 'jobs' of its own");
    default:
        return element->kind == ELEMENT_NULL ||
               take_setting(reader, &scope->settings[meaning], map, key, element);
    }
}

/* A map's own keys come before those that YAML's << merges into it.
 * NOLINTNEXTLINE(misc-no-recursion): a document's depth is limited */
static bool take_map(struct reader *reader, struct scope *scope, const struct element *map)
{
    if (map->kind != ELEMENT_MAP)
        return document_fail(&reader->document, map->line, "expected keys and values, such as %s",
                             scope->is_job ? "'pmc: [cycles]'" : "'jobs:' and a list of jobs");
    const struct element *merged = NULL;
    for (size_t i = 0; i < map->children.count; i += 2) {
        const struct element *key = map->children.items[i];
        if (strcmp(key->text, MERGE_KEY) == 0)
            merged = map->children.items[i + 1];
        else if (!take_pair(reader, scope, map, key, map->children.items[i + 1]))
            return false;
    }
    for (size_t i = 0; merged && i < value_item_count(merged); i++)
        if (!take_map(reader, scope, value_item(merged, i)))
            return false;
    return true;
}

static void scope_free(struct scope *scope)
{
    for (size_t i = 0; i < SETTING_COUNT; i++)
        free(scope->settings[i].text);
}

static bool is_given_as(const struct setting *setting, const char *key)
{
    return setting->key && setting->text[0] && key_is(setting->key->text, key);
}

static void take_formats(struct reader *reader, const char *names)
{
    while (names && *names) {
        char *name = heap_copy(names, strcspn(names, ","));
        uint32_t index = 0;
        while (output_formats[index].name && strcmp(output_formats[index].name, name) != 0)
            index++;
        char *notice = heap_format("output_format %s", name);
        if (output_formats[index].name)
            reader->input->report_formats |= 1U << index;
        else
            string_set_add(&reader->unused, notice);
        names += strlen(name) + (names[strlen(name)] == ',');
        free(notice);
        free(name);
    }
}

static void add_output_file(char **directory, const char *file)
{
    if (file && file[0]) {
        bool needs_slash = *directory && **directory && (*directory)[strlen(*directory) - 1] != '/';
        heap_append(directory, needs_slash ? "/" : "", file);
    }
}

static void decide_for_whole_run(struct reader *reader, const struct input_job *job)
{
    static const enum run_option options[] = {OPTION_OUTPUT,   OPTION_STRICT,        OPTION_QUIET,
                                              OPTION_DRY_RUN,  OPTION_CHIP,          OPTION_NO_ARCHIVE,
                                              OPTION_SAMPLE,   OPTION_SAMPLE_PERIOD, OPTION_RANKS,
                                              OPTION_MAX_SIZE, OPTION_SEGMENT_SIZE,  OPTION_SEGMENT_AGE};
    for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
        const char *text = job->values.of[options[i]];
        char **decided = &reader->input->whole_run.of[options[i]];
        if (text && text[0] && !*decided)
            *decided = heap_format("%s", text);
        else if (text && text[0] && strcmp(text, *decided) != 0 && !reader->first_differing[options[i]])
            reader->first_differing[options[i]] = job->line;
    }
}

static bool add_job(struct reader *reader, const struct scope *own, const struct scope *defaults,
                    unsigned line)
{
    struct setting settings[SETTING_COUNT];
    for (size_t i = 0; i < SETTING_COUNT; i++)
        settings[i] = own->settings[i].key ? own->settings[i] : defaults->settings[i];
    const struct setting *groups = &settings[OPTION_GROUP];
    if (is_given_as(&settings[OPTION_EVENTS], "pmc") && is_given_as(groups, "pmc_groups"))
        return document_fail(&reader->document,
                             (unsigned)max_u64(groups->key->line, settings[OPTION_EVENTS].key->line),
                             "a job cannot have both 'pmc' and 'pmc_groups'; make it two jobs, or write "
                             "'events' for what stays on beside the groups");

    struct input_job *job = VECTOR_PUSH(&reader->input->jobs);
    job->line = line;
    job->has_pmc_groups = is_given_as(groups, "pmc_groups");
    for (size_t i = 0; i < OPTION_COUNT; i++)
        job->values.of[i] = settings[i].key ? heap_format("%s", settings[i].text) : NULL;
    add_output_file(&job->values.of[OPTION_OUTPUT], settings[KEY_OUTPUT_FILE].text);
    decide_for_whole_run(reader, job);
    take_formats(reader, settings[KEY_OUTPUT_FORMAT].text);
    return true;
}

static bool take_jobs(struct reader *reader, const struct scope *top)
{
    const struct element *jobs = top->jobs;
    if (!jobs)
        return add_job(reader, top, top, reader->document.root->line);
    if (jobs->kind != ELEMENT_LIST && jobs->kind != ELEMENT_NULL)
        return document_fail(&reader->document, jobs->line,
                             "jobs: expected a list; in YAML each job begins with '- '");
    if (!jobs->children.count)
        return document_fail(&reader->document, jobs->line, "the file has no jobs");
    if (jobs->children.count > META_PASSES_MAX)
        return document_fail(&reader->document, jobs->children.items[META_PASSES_MAX]->line,
                             "a run holds at most %d jobs; move the rest to another file", META_PASSES_MAX);
    bool taken = true;
    for (size_t i = 0; taken && i < jobs->children.count; i++) {
        struct scope own = {.is_job = true};
        taken = take_map(reader, &own, jobs->children.items[i]) &&
                add_job(reader, &own, top, jobs->children.items[i]->line);
        scope_free(&own);
    }
    return taken;
}

static void print_notices(const struct reader *reader)
{
    char *names = NULL;
    VECTOR_EACH(name, &reader->unused.strings)
        heap_append(&names, ", ", *name);
    if (names)
        document_fail(&reader->document, 0,
                      "ergon has no use for these rocprofv3 settings, and ignores them: %s", names);
    free(names);
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (reader->first_differing[i] && !reader->flags->of[i])
            document_fail(
                &reader->document, reader->first_differing[i],
                "this job's '%s' differs from an earlier job's; all jobs share one run, so the first decides",
                run_options[i].name);
}

static bool take_document(struct reader *reader)
{
    if (reader->document.root->kind == ELEMENT_NULL)
        return document_fail(&reader->document, 1, "the file has no jobs");
    struct scope top = {0};
    bool taken = take_map(reader, &top, reader->document.root) && take_jobs(reader, &top);
    scope_free(&top);
    return taken;
}

bool input_read(struct input *input, const char *path, const struct run_values *flags)
{
    input->path = path;
    if (!path) {
        *VECTOR_PUSH(&input->jobs) = (struct input_job){0};
        return true;
    }
    struct reader reader = {.document.path = path, .input = input, .flags = flags};
    bool read = document_load(&reader.document) && take_document(&reader);
    if (read && is_lead_rank())
        print_notices(&reader);
    string_set_free(&reader.unused);
    document_free(&reader.document);
    return read;
}

void input_free(struct input *input)
{
    VECTOR_EACH(job, &input->jobs)
        run_values_free(&job->values);
    free(input->jobs.items);
    run_values_free(&input->whole_run);
}
