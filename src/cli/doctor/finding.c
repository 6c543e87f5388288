#include "cli/doctor/finding.h"

#include <stdio.h>

#include "base/text.h"

#define LAST_RESORT "report it, with the output of 'ergon doctor --format json'"

const char *const status_names[STATUS_COUNT] = {"ok", "limited", "unavailable", "absent", "unknown"};

void finding_detail(struct finding *finding, const char *format, ...)
{
    FORMAT_VARARGS(vsnprintf, finding->detail, sizeof finding->detail, format);
}

void finding_explain(struct finding *finding, enum status status, const char *row, ...)
{
    FORMAT_VARARGS(warning_vformat, finding->warning, sizeof finding->warning, row);

    const char *warning = finding->warning;
    finding->status = status;
    if (!*warning_field(finding->cause, FINDING_TEXT_SIZE, warning, "cause"))
        warning_text(finding->cause, FINDING_TEXT_SIZE, warning);
    if (!*warning_field(finding->remedy, FINDING_TEXT_SIZE, warning, "remedy") &&
        !*warning_field(finding->remedy, FINDING_TEXT_SIZE, warning, "hint") && status != STATUS_ABSENT)
        text_copy(finding->remedy, FINDING_TEXT_SIZE, LAST_RESORT);
}

void finding_advise(struct finding *finding, const char *row, ...)
{
    char advice[FINDING_TEXT_SIZE];
    FORMAT_VARARGS(warning_vformat, advice, sizeof advice, row);
    text_append(finding->warning, sizeof finding->warning, "; ", "%s", advice);
    text_append(finding->remedy, sizeof finding->remedy, "; ", "%s",
                warning_text(advice, sizeof advice, advice));
}

bool finding_has(const struct finding *finding, const char *field)
{
    return *warning_field((char[2]){0}, 2, finding->warning, field);
}
