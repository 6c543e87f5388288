/* ergon doctor */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/text/suggest.h"
#include "cli/commands.h"
#include "cli/doctor/checks.h"

static const char *const formats[] = {"table", "json", NULL};

static const struct option_spec options[] = {
    {"format", 0, "FORMAT", "for people, or for a bug report", VALUE_CHOICE, .size = sizeof(bool),
     .preset = "table", OPTION_CHOICES(formats)},
    {0},
};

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
    AUTO_FREE char *related = find_by_subject(name);
    if (related || suggestion.nearest[0])
        log_message("unknown check '%s'; did you mean '%s'?", name, related ? related : suggestion.nearest);
    else
        log_message("unknown check '%s'; 'ergon doctor' prints them all", name);
    return false;
}

static bool is_wanted(const struct check *check, char **names)
{
    for (char **name = names; *name; name++)
        if (strcmp(*name, check->id) == 0 || strcmp(*name, check->section) == 0)
            return true;
    return !names[0];
}

static int doctor(void *as_json, const struct command_line *line)
{
    for (char **name = line->operands; *name; name++)
        if (!is_known(*name))
            return EXIT_ERROR;

    machine_examine();
    check_results results = {0};
    struct check check;
    for (size_t i = 0; check_at(i, &check); i++) {
        if (!is_wanted(&check, line->operands))
            continue;
        struct check_result *result = VECTOR_PUSH(&results);
        result->check = check;
        check_run(&check, &result->finding);
    }
    (*(bool *)as_json ? doctor_write_json : doctor_write_table)(stdout, &results);
    free(results.items);
    return 0;
}

const struct command_spec command_doctor = {
    .name = "doctor",
    .summary = "say what this machine can measure, and how to mend the rest",
    .usage = "[--format FORMAT] [CHECK]...",
    .description = "Tries each thing that ergon can measure. For each that fails here, it gives the\n"
                   "cause and the remedy. It changes nothing. CHECK is one of those that it prints,\n"
                   "or a section: counters, devices, libraries, limits or sensors.",
    .examples = "  ergon doctor\n"
                "  ergon doctor hardware sensors\n"
                "  srun ergon doctor devices\n"
                "  ergon doctor --format json > doctor.json",
    .options = options,
    .operands.choice = check_choice,
    .settings_size = sizeof(bool),
    .run = doctor,
};
