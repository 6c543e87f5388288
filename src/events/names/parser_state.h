/* The state of parsing one entry of an event list, and the helpers that the parsers of each form share. */
#ifndef ERGON_EVENTS_NAMES_PARSER_STATE_H
#define ERGON_EVENTS_NAMES_PARSER_STATE_H

#include "base/text/suggest.h"
#include "base/util.h"
#include "events/names/parse.h"
#include "events/sysfs.h"

#define BREAKPOINT_PREFIX "mem:"

struct parser {
    const char *text;            /* the whole entry */
    const char *group_modifiers; /* of the braces around it; may be NULL */
    const struct core_pmus *cores;
    struct event *event;
    struct event_error *error;
    bool unknown_is_for_device;
};

/* Decides which form the entry has, and fills in the whole event. The text is trimmed, not empty, and fits an
 * event's name. */
enum event_error_kind resolve_entry(const struct parser *parser);

/* mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]. `text` is what follows the prefix, and is overwritten. */
enum event_error_kind breakpoint_parse(const struct parser *parser, char *text);

/* Fills in the error, and returns `kind`. */
enum event_error_kind event_fail(struct event_error *error, enum event_error_kind kind, const char *format,
                                 ...) PRINTF_LIKE(3);

/* The same, with the entry quoted before the message. */
enum event_error_kind parser_fail(const struct parser *parser, enum event_error_kind kind, const char *format,
                                  ...) PRINTF_LIKE(3);

/* Fails with `problem`, then the nearest name if there is one, then `advice`. */
enum event_error_kind parser_fail_near(const struct parser *parser, enum event_error_kind kind,
                                       const char *problem, const struct suggestion *suggestion,
                                       const char *advice);

/* A name_visitor whose context is a struct suggestion. */
void parser_offer(void *suggestion, const char *name);

/* Whether `text` is made of perf's modifier letters. */
bool parser_is_modifiers(const char *text);

/* Adds the modes that the letters name to those that the event counts, and passes over those that are for
 * sampling or for the kernel's own multiplexing. Accepts NULL for none. */
enum event_error_kind parser_apply_modifiers(const struct parser *parser, const char *modifiers);

/* Appends an encoding for one kind of core. A generic event is addressed to that core's PMU. */
void parser_add_on_core(const struct parser *parser, struct event_encoding encoding, uint32_t core_pmu);

/* Sets the encoding; for a generic hardware, cache or raw event, one for each kind of core. */
void parser_encode(const struct parser *parser, struct event_encoding encoding);

/* Marks a hardware event as unavailable: with that warning, unless there are no hardware counters at all. */
void parser_lack_hardware(const struct parser *parser, const char *row, ...) PRINTF_LIKE(2);

/* Parses a raw code: r and up to 64 bits in hexadecimal, with or without 0x. */
bool parser_raw_code(const char *text, uint64_t *code);

#endif
