#include "plan/options/node_options.h"

#include "base/log.h"
#include "plan/plan.h"
#include "plan/quantity.h"

/* An option that needs the archiver is not dropped in silence, unless --no-archive outranks it. */
static bool suits_no_archive(const struct run_values *flags, const struct run_values *file)
{
    static const enum run_option needs_archiver[] = {OPTION_MAX_SIZE, OPTION_ON_SEGMENT};
    for (size_t i = 0; i < ARRAY_SIZE(needs_archiver); i++) {
        enum run_option option = needs_archiver[i];
        if (flags->of[option] || (file->of[option] && !flags->of[OPTION_NO_ARCHIVE])) {
            log_message("--%s needs the archiver, which --no-archive (ERGON_NO_ARCHIVE) turns off; leave out "
                        "one of them",
                        run_options[option].name);
            return false;
        }
    }
    return true;
}

bool node_options_settle(struct node_settings *node, const struct run_values *flags,
                         const struct run_values *file)
{
    const char *sample = run_values_choose(flags, file, OPTION_SAMPLE, plan_variable("ERGON_SAMPLE"));
    const char *period =
        run_values_choose(flags, file, OPTION_SAMPLE_PERIOD, plan_variable("ERGON_SAMPLE_PERIOD"));
    bool is_implied = flags->of[OPTION_SAMPLE_PERIOD] || (period && !sample) ||
                      (file->of[OPTION_SAMPLE_PERIOD] && !file->of[OPTION_SAMPLE]);
    node->archives =
        !switch_is_on(run_values_choose(flags, file, OPTION_NO_ARCHIVE, plan_variable("ERGON_NO_ARCHIVE")));
    if (!node->archives && !suits_no_archive(flags, file))
        return false;

    const char *max_size = NULL;
    if (node->archives) {
        max_size = run_values_choose(flags, file, OPTION_MAX_SIZE, plan_variable("ERGON_MAX_SIZE"));
        node->on_segment =
            flags->of[OPTION_ON_SEGMENT] ? flags->of[OPTION_ON_SEGMENT] : plan_variable("ERGON_ON_SEGMENT");
    }
    node->max_bytes = node->archives ? MAX_BYTES_DEFAULT : QUANTITY_NO_LIMIT;
    uint64_t period_ns = SAMPLE_PERIOD_DEFAULT_NS;
    char error[256];
    if (!quantity_parse(QUANTITY_SAMPLE_PERIOD, period, &period_ns, error, sizeof error) ||
        !quantity_parse(QUANTITY_MAX_SIZE, max_size, &node->max_bytes, error, sizeof error)) {
        log_message("%s", error);
        return false;
    }
    node->sample_period_ns = is_implied || switch_is_on(sample) ? period_ns : 0;
    return true;
}
