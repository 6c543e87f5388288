/* Which text each recording option gets: the flag's, the input file's or the variable's. */
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "base/text/boolean.h"
#include "base/warnings/codes.h"
#include "plan/plan.h"

enum source {
    SOURCE_NONE,
    SOURCE_VARIABLE,
    SOURCE_FILE,
    SOURCE_FLAG,
};

const char *plan_variable(const char *name)
{
    const char *value = name ? secure_getenv(name) : NULL;
    return value && value[0] ? value : NULL;
}

bool plan_setting_is_on(const char *text)
{
    bool is_on = false;
    return text && boolean_parse(text, &is_on) && is_on;
}

struct plan_settings plan_settings_from_environment(void)
{
    struct plan_settings settings = {0};
    for (size_t i = 0; i < OPTION_COUNT; i++)
        settings.of[i] = plan_variable(plan_options[i].variable);
    return settings;
}

bool plan_settings_settle(struct plan_settings *settings, const struct plan_settings *flags,
                          const struct plan_settings *file)
{
    *settings = plan_settings_from_environment();
    enum source sources[OPTION_COUNT];
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (flags->of[i] || file->of[i])
            settings->of[i] = flags->of[i] ? flags->of[i] : file->of[i][0] ? file->of[i] : NULL;
        sources[i] = flags->of[i]       ? SOURCE_FLAG
                     : !settings->of[i] ? SOURCE_NONE
                     : file->of[i]      ? SOURCE_FILE
                                        : SOURCE_VARIABLE;
    }
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const struct option_spec *option = &plan_options[i];
        if (option->implies && sources[i] > sources[option->implies])
            settings->of[option->implies] = "1";
        if (option->part_of && sources[i] >= SOURCE_FILE && sources[i] > sources[option->part_of])
            settings->of[option->part_of] = "1";
        if (settings->pid && (option->needs_command || plan_options[option->part_of].needs_command)) {
            if (sources[i] >= SOURCE_FILE) {
                log_message("--%s works only on a command that ergon starts, and --pid puts nothing into the "
                            "process; leave it out, or start the program with 'ergon run --'",
                            option->name);
                return false;
            }
            settings->of[i] = i == OPTION_ID(hooks) ? "none" : NULL;
        }
        if (option->turns_off && plan_setting_is_on(settings->of[i]) &&
            sources[i] >= sources[option->turns_off]) {
            if (sources[i] >= SOURCE_FILE && sources[i] == sources[option->turns_off]) {
                log_message("--%s and --%s were both given; leave out one of them",
                            plan_options[option->turns_off].name, option->name);
                return false;
            }
            settings->of[option->turns_off] = "off";
        }
        /* It is not dropped in silence, unless --no-archive outranks it. */
        if (option->needs_archiver && plan_setting_is_on(settings->no_archive) && sources[i] >= SOURCE_FILE &&
            sources[i] >= sources[OPTION_ID(no_archive)]) {
            log_message("--%s needs the archiver, which --no-archive (ERGON_NO_ARCHIVE) turns off; leave out "
                        "one of them",
                        option->name);
            return false;
        }
    }
    return true;
}

struct plan_settings plan_settings_for_library(struct plan *plan)
{
    struct plan_settings settings = plan_settings_from_environment();
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const struct option_spec *option = &plan_options[i];
        char error[OPTION_ERROR_SIZE];
        if (option->in_library == LIBRARY_IGNORES || option->in_library == LIBRARY_OBJECTS) {
            settings.of[i] = NULL;
        } else if ((option->in_library == LIBRARY_FORGIVES || option->type == VALUE_SWITCH) &&
                   settings.of[i] && plan_option_applies(&settings, option) &&
                   !option_set(option, settings.of[i], plan, error)) {
            warning_print(WARN_DEFAULT_KEPT, error);
            settings.of[i] = NULL;
        }
    }
    return settings;
}

void plan_log_ignored_variables(void)
{
    char names[256] = "";
    for (const struct option_spec *option = plan_options; option->name; option++) {
        const char *text = option->in_library == LIBRARY_OBJECTS ? plan_variable(option->variable) : NULL;
        bool is_on = false;
        if (text && (!boolean_parse(text, &is_on) || is_on))
            text_append(names, sizeof names, ", ", "%s", option->variable);
    }
    if (names[0])
        warning_print(WARN_VARIABLES_NEED_LAUNCHER, names);
}

bool plan_option_applies(const struct plan_settings *settings, const struct option_spec *option)
{
    return (!option->part_of || plan_setting_is_on(settings->of[option->part_of])) &&
           !(option->needs_archiver && plan_setting_is_on(settings->no_archive));
}
