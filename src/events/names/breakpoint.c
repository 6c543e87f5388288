/* Hardware breakpoints. */
#include "events/names/parser_state.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>

#include "base/text.h"

static enum event_error_kind fail(const struct parser *parser, const char *problem)
{
    return parser_fail(parser, EVENT_ERROR_BAD_BREAKPOINT,
                       "%s; write mem:ADDRESS[/LENGTH][:ACCESS], as in mem:0x601040/8:w", problem);
}

static uint32_t parse_access(const char *access)
{
    if (strcmp(access, "r") == 0)
        return HW_BREAKPOINT_R;
    if (strcmp(access, "w") == 0)
        return HW_BREAKPOINT_W;
    if (strcmp(access, "rw") == 0 || strcmp(access, "wr") == 0)
        return HW_BREAKPOINT_RW;
    return strcmp(access, "x") == 0 ? HW_BREAKPOINT_X : HW_BREAKPOINT_EMPTY;
}

enum event_error_kind breakpoint_parse(const struct parser *parser, char *text)
{
    char *length = strsep(&text, ":");
    const char *address = strsep(&length, "/");
    const char *access = text && !parser_is_modifiers(text) ? strsep(&text, ":") : "rw";

    struct event_encoding encoding = {.type = PERF_TYPE_BREAKPOINT, .breakpoint_type = parse_access(access)};
    if (!text_to_u64(address, &encoding.config1))
        return fail(parser, "the address is not a 64-bit number");
    if (encoding.breakpoint_type == HW_BREAKPOINT_EMPTY)
        return fail(parser, "the access must be r, w, rw or x");

    uint64_t bytes = encoding.breakpoint_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
    if (length && (!text_to_u64(length, &bytes) || (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)))
        return fail(parser, "the length must be 1, 2, 4 or 8");
    encoding.config2 = bytes;
    parser_encode(parser, encoding);
    return parser_apply_modifiers(parser, text);
}
