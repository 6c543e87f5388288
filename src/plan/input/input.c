#include "plan/input/input.h"

#include <stdlib.h>
#include <string.h>

#include "base/warnings/codes.h"
#include "format/record/meta.h"
#include "plan/input/keys.h"
#include "plan/input/value.h"

#define MERGE_KEY "<<"
#define SETTING_COUNT KEY_JOBS

struct setting {
    const struct element *key; /* NULL if it is not given */
    const struct element *map;
    const char *text;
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
    struct string_set unused;
};

static const char *keep(struct input *input, char *text)
{
    return *VECTOR_PUSH(&input->texts) = text;
}

static bool take_setting(struct reader *reader, struct setting *setting, const struct element *map,
                         const struct element *key, const struct element *element)
{
    if (setting->map == map && setting->key != key)
        return document_fail(&reader->document, key->line,
                             "duplicate key: '%s' means the same as '%s' on line %u", key->text,
                             setting->key->text, setting->key->line);
    if (setting->key)
        return true;
    struct value value = {.document = &reader->document, .input = reader->input, .key = key->text};
    bool read = value_read(&value, key_find(key->text), element);
    *setting = (struct setting){key, map, value.text ? keep(reader->input, value.text) : ""};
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

static bool is_given_as(const struct setting *setting, const char *key)
{
    return setting->key && setting->text[0] && key_is(setting->key->text, key);
}

static void take_formats(struct reader *reader, const char *names)
{
    while (names && *names) {
        AUTO_FREE char *name = heap_copy(names, strcspn(names, ","));
        if (strcmp(name, "csv") == 0 || strcmp(name, "json") == 0)
            string_set_add(&reader->input->report_formats, name);
        else
            string_set_take(&reader->unused, heap_format("output_format %s", name));
        names += strlen(name) + (names[strlen(name)] == ',');
    }
}

static const char *join_path(struct input *input, const char *directory, const char *file)
{
    if (!file || !file[0])
        return directory;
    if (!directory || !directory[0])
        return file;
    return keep(input,
                heap_format("%s%s%s", directory, directory[strlen(directory) - 1] == '/' ? "" : "/", file));
}

static bool add_job(struct reader *reader, const struct scope *own, const struct scope *defaults,
                    unsigned line)
{
    struct setting settings[SETTING_COUNT];
    for (size_t i = 0; i < SETTING_COUNT; i++)
        settings[i] = own->settings[i].key ? own->settings[i] : defaults->settings[i];
    const struct setting *groups = &settings[OPTION_ID(groups)];
    if (is_given_as(&settings[OPTION_ID(listed_events)], "pmc") && is_given_as(groups, "pmc_groups"))
        return document_fail(
            &reader->document,
            (unsigned)max_u64(groups->key->line, settings[OPTION_ID(listed_events)].key->line),
            "a job cannot have both 'pmc' and 'pmc_groups'; make it two jobs, or write "
            "'events' for what stays on beside the groups");

    struct input_job *job = VECTOR_PUSH(&reader->input->jobs);
    job->line = line;
    job->has_pmc_groups = is_given_as(groups, "pmc_groups");
    for (size_t i = 0; i < OPTION_COUNT; i++)
        job->values.of[i] = settings[i].text;
    job->values.output = join_path(reader->input, job->values.output, settings[KEY_OUTPUT_FILE].text);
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
    }
    return taken;
}

/* The first job that gives the option decides for all. */
static void decide_for_run(const struct reader *reader, size_t id, bool prints_notice)
{
    const char *decided = NULL;
    VECTOR_EACH(job, &reader->input->jobs) {
        const char *text = job->values.of[id];
        if (!text || !text[0])
            continue;
        decided = decided ? decided : text;
        if (prints_notice && strcmp(text, decided) != 0) {
            warning_print(WARN_JOB_SETTING_DIFFERS, reader->document.path, job->line, plan_options[id].name);
            break;
        }
    }
    VECTOR_EACH(job, &reader->input->jobs)
        job->values.of[id] = decided;
}

static void print_unused(const struct reader *reader)
{
    AUTO_FREE char *names = NULL;
    VECTOR_EACH(name, &reader->unused.strings)
        heap_append(&names, ", ", *name);
    if (names)
        warning_print(WARN_SETTINGS_UNUSED, reader->document.path, names);
}

static bool take_document(struct reader *reader)
{
    if (reader->document.root->kind == ELEMENT_NULL)
        return document_fail(&reader->document, 1, "the file has no jobs");
    struct scope top = {0};
    return take_map(reader, &top, reader->document.root) && take_jobs(reader, &top);
}

bool input_read(struct input *input, const struct plan_settings *flags)
{
    if (!input->path) {
        *VECTOR_PUSH(&input->jobs) = (struct input_job){0};
        return true;
    }
    struct reader reader = {.document.path = input->path, .input = input};
    bool read = document_load(&reader.document) && take_document(&reader);
    if (read && input->prints_notices)
        print_unused(&reader);
    for (size_t i = 0; read && i < OPTION_COUNT; i++)
        if (plan_options[i].is_per_run)
            decide_for_run(&reader, i, input->prints_notices && !flags->of[i]);
    string_set_free(&reader.unused);
    document_free(&reader.document);
    return read;
}

void input_free(struct input *input)
{
    VECTOR_EACH(text, &input->texts)
        free(*text);
    free(input->texts.items);
    free(input->jobs.items);
    string_set_free(&input->report_formats);
}
