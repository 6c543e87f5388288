#include "events/names/tracepoint.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "events/cause.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-*?[]!"

/* Writes the path of tracefs's events directory, or else a warning that says why there is none to read. */
static bool find_events(char *path, char cause[EVENT_NOTE_SIZE])
{
    const char *root = sysfs_root("kernel/tracing");
    if (file_path(path, "%s/kernel/tracing/events", root) == 0 && access(path, R_OK | X_OK) == 0)
        return true;
    bool denied = errno == EACCES;
    /* debugfs is closed to users whether or not tracefs is in it, so its errno says nothing. */
    if (file_path(path, "%s/kernel/debug/tracing/events", root) == 0 && access(path, R_OK | X_OK) == 0)
        return true;
    warning_format(cause, EVENT_NOTE_SIZE, denied ? WARN_TRACEFS_DENIED : WARN_TRACEFS_NOT_MOUNTED);
    return false;
}

bool tracepoint_obstacle(char cause[EVENT_NOTE_SIZE])
{
    char path[PATH_MAX];
    return !find_events(path, cause);
}

/* Returns the length of the system in SYSTEM:NAME, or 0 if `name` has another shape. */
static int system_length(const char *name)
{
    size_t length = strspn(name, NAME_CHARACTERS);
    if (name[length] != ':')
        return 0;
    const char *event = name + length + 1;
    return *event && !event[strspn(event, NAME_CHARACTERS)] ? (int)length : 0;
}

bool tracepoint_system_exists(const char *name)
{
    char path[PATH_MAX];
    int length = system_length(name);
    return length && find_events(path, (char[EVENT_NOTE_SIZE]){0}) &&
           text_append(path, sizeof path, "/", "%.*s/", length, name) && access(path, F_OK) == 0;
}

/* A misspelt EVENT:UMASK is in capitals, and a mistyped modifier is a letter or two. */
bool tracepoint_is_plausible(const char *name)
{
    size_t length = (size_t)system_length(name);
    return length && strcspn(name, LOWER_CASE "*") < length &&
           (strlen(name + length + 1) > 2 || strchr(name + length, '*'));
}

static enum event_error_kind fail_unknown(const struct parser *parser, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    tracepoint_each(parser_offer, &suggestion);
    return parser_fail_near(parser, EVENT_ERROR_UNKNOWN_TRACEPOINT, "this kernel has no such tracepoint",
                            &suggestion, "'ergon list PATTERN' searches them");
}

enum event_error_kind tracepoint_parse(const struct parser *parser, const char *name)
{
    struct event *event = parser->event;
    event->class = EVENT_TRACEPOINT;
    char events[PATH_MAX];
    char obstacle[EVENT_NOTE_SIZE];
    if (!find_events(events, obstacle)) {
        event_set_unavailable(event, "%s", obstacle);
        return EVENT_OK;
    }

    char id[32];
    int length = system_length(name);
    int error = file_read_text(id, sizeof id, "%s/%.*s/%s/id", events, length, name, name + length + 1);
    struct event_encoding encoding = {.type = PERF_TYPE_TRACEPOINT};
    if (error == -EACCES)
        event_set_unavailable(event, WARN_TRACEFS_DENIED);
    else if (text_to_u64(id, &encoding.config))
        parser_encode(parser, encoding);
    else
        return fail_unknown(parser, name);
    return EVENT_OK;
}

void tracepoint_each(name_visitor *visit, void *context)
{
    char events[PATH_MAX];
    if (!find_events(events, (char[EVENT_NOTE_SIZE]){0}))
        return;
    for (struct sysfs_listing system = sysfs_list("%s", events); sysfs_next(&system);) {
        for (struct sysfs_listing event = sysfs_list("%s/%s", events, system.name); sysfs_next(&event);) {
            char id[PATH_MAX];
            char name[EVENT_NAME_SIZE] = "";
            if (file_path(id, "%s/%s/%s/id", events, system.name, event.name) == 0 && access(id, F_OK) == 0 &&
                text_append(name, sizeof name, "", "%s:%s", system.name, event.name))
                visit(context, name);
        }
    }
}

struct matching {
    char pattern[EVENT_NAME_SIZE];
    const char *modifiers;
    name_visitor *visit;
    void *context;
    bool found;
};

static void visit_if_matching(void *context, const char *name)
{
    struct matching *matching = context;
    if (fnmatch(matching->pattern, name, 0) != 0)
        return;
    char entry[2 * EVENT_NAME_SIZE];
    snprintf(entry, sizeof entry, "%s%s%s", name, matching->modifiers ? ":" : "",
             matching->modifiers ? matching->modifiers : "");
    matching->found = true;
    matching->visit(matching->context, entry);
}

bool tracepoint_each_match(const char *entry, size_t length, name_visitor *visit, void *context)
{
    struct matching matching = {.visit = visit, .context = context};
    text_copy(matching.pattern, min_u64(length + 1, sizeof matching.pattern), entry);
    char *rest = strchr(matching.pattern, ':');
    if (!rest || !strpbrk(matching.pattern, "*?["))
        return false;
    rest++;
    strsep(&rest, ":");
    matching.modifiers = rest;
    tracepoint_each(visit_if_matching, &matching);
    return matching.found;
}
