#include "cli/doctor/finding.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "events/cause.h"

#define LAST_RESORT "report it, with the output of 'ergon doctor --format json'"

const char *const status_names[STATUS_COUNT] = {"ok", "limited", "unavailable", "absent", "unknown"};

void finding_detail(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->detail, sizeof finding->detail, format, arguments);
    va_end(arguments);
}

void finding_explain(struct finding *finding, enum status status, const char *format, ...)
{
    char text[2 * FINDING_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const char *remedy = LAST_RESORT;
    char *semicolon = strstr(text, "; ");
    if (semicolon) {
        *semicolon = '\0';
        remedy = semicolon + 2;
        char *pointer_to_list = strstr(semicolon + 2, "; " CAUSE_SEE_LIST);
        if (pointer_to_list)
            *pointer_to_list = '\0';
    }
    finding->status = status;
    text_copy(finding->cause, sizeof finding->cause, text);
    text_copy(finding->remedy, sizeof finding->remedy, status == STATUS_ABSENT ? "" : remedy);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
    char advice[FINDING_TEXT_SIZE] = "; ";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(advice + 2, sizeof advice - 2, format, arguments);
    va_end(arguments);
    size_t used = strlen(finding->remedy);
    text_copy(finding->remedy + used, sizeof finding->remedy - used, used ? advice : advice + 2);
}
