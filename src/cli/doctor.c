/* ergon doctor */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/text/suggest.h"
#include "cli/commands.h"
#include "cli/doctor/formats.h"
#include "plan/options/options.h"

static const char *const formats[] = {"table", "json", NULL};

static const struct option_spec options[] = {
    {"format", 0, "FORMAT", "table (default), or json for a bug report"},
};

static bool take_option(void *as_json, size_t index, const char *value)
{
    (void)index;
    int choice = options_choose("--format", value, formats);
    *(bool *)as_json = choice == 1;
    return choice >= 0;
}

/* Each section's name, and then those of its checks. */
static const char *check_choice(size_t index)
{
    struct check check;
    const char *section = "";
    for (size_t i = 0; check_at(i, &check); i++) {
        if (strcmp(section, check.section) != 0 && index-- == 0)
            return check.section;
        if (index-- == 0)
            return check.id;
        section = check.section;
    }
    return NULL;
}

static const struct command_spec command = {
    .name = "doctor",
    .usage = "[--format FORMAT] [CHECK]...",
    .description = "Tries each thing that ergon can measure. For each that fails here, it gives the\n"
                   "cause and the remedy. It changes nothing. CHECK is one of those that it prints,\n"
                   "or a section: counters, devices, libraries, limits or sensors.",
    .examples = "  ergon doctor\n"
                "  ergon doctor hardware sensors\n"
                "  srun ergon doctor devices\n"
                "  ergon doctor --format json > doctor.json",
    .options = options,
    .option_count = ARRAY_SIZE(options),
    .values = &(const struct value_spec){.choices = formats},
    .operands.choice = check_choice,
    .take = take_option,
};

/* Returns the checks whose subject has the word, as "RAPL" or "GPU", for free(); or NULL. */
static char *find_by_subject(const char *word)
{
    char *found = NULL;
    struct check check;
    for (size_t i = 0; strlen(word) > 2 && check_at(i, &check); i++)
        if (strcasestr(check.subject, word))
            heap_append(&found, " ", check.id);
    return found;
}

static bool is_known(const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; check_choice(i); i++) {
        if (strcmp(name, check_choice(i)) == 0)
            return true;
        suggest_offer_in_full(&suggestion, check_choice(i));
    }
    char *related = find_by_subject(name);
    if (related || suggestion.nearest[0])
        log_message("unknown check '%s'; did you mean '%s'?", name, related ? related : suggestion.nearest);
    else
        log_message("unknown check '%s'; 'ergon doctor' prints them all", name);
    free(related);
    return false;
}

static bool is_wanted(const struct check *check, char **names)
{
    for (char **name = names; *name; name++)
        if (strcmp(*name, check->id) == 0 || strcmp(*name, check->section) == 0)
            return true;
    return !names[0];
}

int command_doctor(int argc, char **argv)
{
    bool as_json = false;
    int first = options_parse(&command, argc, argv, &as_json);
    if (first < 0)
        return first == OPTIONS_HELPED ? 0 : EXIT_ERROR;
    for (int i = first; i < argc; i++)
        if (!is_known(argv[i]))
            return EXIT_ERROR;

    struct machine machine;
    machine_examine(&machine);
    result_list results = {0};
    struct check check;
    for (size_t i = 0; check_at(i, &check); i++) {
        if (!is_wanted(&check, argv + first))
            continue;
        struct result *result = VECTOR_PUSH(&results);
        result->check = check;
        check_run(&check, &machine, &result->finding);
    }
    (as_json ? doctor_write_json : doctor_write_table)(stdout, &machine, &results);
    free(results.items);
    return 0;
}
