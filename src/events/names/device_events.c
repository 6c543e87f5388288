#include "events/names/device_events.h"

#include <string.h>

#include "base/text.h"
#include "base/warnings/codes.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS CAPITALS "abcdefghijklmnopqrstuvwxyz_"
#define DIGITS "0123456789"

/* AMD's blocks, and its derived counters that are not written as in VALUBusy. */
static const char *const amd_prefixes[] = {
    "CPC_",     "CPF_",         "CPG_",    "GCEA_",    "GDS_",       "GL1A_",      "GL1C_",
    "GL2A_",    "GL2C_",        "GRBM_",   "SPI_",     "SQ_",        "SQC_",       "TA_",
    "TCA_",     "TCC_",         "TCP_",    "TD_",      "FETCH_SIZE", "WRITE_SIZE", "WRITE_REQ_",
    "GPU_UTIL", "Wavefronts",   "TOTAL_",  "RDC_OPS_", "WAVE_",      "SIMD_",      "vL1d",
    "sL1d",     "BANDWIDTH_EA", "CP_UTIL", "EA_UTIL",  "CU_NUM",     "SE_NUM",     "MAX_WAVE_SIZE",
    "RDATA1_",  "WDATA1_"};

/* NVIDIA writes UNIT__COUNTER. */
bool device_event_is_a_vendors(const char *text)
{
    for (size_t i = 0; i < ARRAY_SIZE(amd_prefixes); i++)
        if (text_starts_with(text, amd_prefixes[i]))
            return true;
    bool is_camel_case = strspn(text, CAPITALS) && strpbrk(text + 1, CAPITALS) &&
                         text[strspn(text, CAPITALS DIGITS)] && !strpbrk(text, "_-.");
    return is_camel_case || strstr(text, "__");
}

bool device_event_is_allowed(const struct parser *parser)
{
    const char *text = parser->text;
    if (!strspn(text, LETTERS) || !(parser->unknown_is_for_device || device_event_is_a_vendors(text)))
        return false;
    text += strspn(text, LETTERS DIGITS ".-");
    while (*text == '[') {
        size_t digits = strspn(text + 1, DIGITS);
        if (!digits || text[1 + digits] != ']')
            return false;
        text += digits + 2;
    }
    return *text == '\0';
}

enum event_error_kind device_event_take(const struct parser *parser, const struct suggestion *nearest)
{
    struct event *event = parser->event;
    /* Most of these names are right, so only a slip of the finger is worth a question. */
    bool is_slip = nearest->nearest[0] && nearest->distance <= (strlen(parser->text) < 8 ? 1 : 2);
    if (is_slip && !parser->unknown_is_for_device)
        return parser_fail_near(parser, EVENT_ERROR_UNKNOWN_NAME, "no event has this name", nearest, "");
    event->for_device = true;
    event->source = EVENT_UNAVAILABLE;
    char question[EVENT_NOTE_SIZE] = "";
    if (is_slip)
        warning_format(question, sizeof question, WARN_DID_YOU_MEAN, nearest->nearest);
    warning_format(event->note, sizeof event->note, WARN_EVENT_NOT_TAKEN, question);
    return EVENT_OK;
}

bool device_event_awaits_device(const struct event *event)
{
    return event->for_device && warning_is(event->note, WARN_EVENT_NOT_TAKEN);
}
