/* What the event tests share: parsing into one list, and sysfs trees of other machines. */
#ifndef ERGON_TESTS_EVENTS_PARSING_H
#define ERGON_TESTS_EVENTS_PARSING_H

#include "unit.h"

#include <ftw.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "events/names/parse.h"

static struct event_list list;
static struct event_error error;

static inline enum event_error_kind parse_more(const char *text)
{
    event_set named;
    return event_list_merge(&list, text, false, &named, &error);
}

static inline enum event_error_kind try_parse(const char *text)
{
    event_list_init(&list);
    return parse_more(text);
}

/* Returns the first event. */
static inline struct event *parse(const char *text)
{
    if (try_parse(text))
        fail_msg("%s", error.message);
    return &list.events[0];
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}

static inline void assert_error(const char *text, enum event_error_kind kind, const char *part)
{
    if (try_parse(text) != kind || error.kind != kind)
        fail_msg("%s: error %d instead of %d: %s", text, error.kind, kind, error.message);
    assert_contains(error.message, part);
}

static inline void assert_encoding(const struct event_encoding *encoding, uint32_t type, uint64_t config)
{
    assert_int_equal(encoding->type, type);
    assert_int_equal(encoding->config, config);
}

static inline const struct event *assert_encodes(const char *text, uint32_t type, uint64_t config)
{
    const struct event *event = parse(text);
    assert_int_equal(event->source, EVENT_FROM_PERF);
    assert_int_equal(event->encoding_count, 1);
    assert_encoding(&event->encodings[0], type, config);
    return event;
}

static inline void assert_noted(const struct event *event, const char *row)
{
    if (!warning_is(event->note, row))
        fail_msg("the note is '%s'", event->note);
}

static inline void assert_note_has(const struct event *event, const char *field, const char *value)
{
    char text[EVENT_NOTE_SIZE];
    assert_string_equal(warning_field(text, sizeof text, event->note, field), value);
}

static inline void assert_lacking(const struct event *event, const char *row)
{
    assert_int_equal(event->source, EVENT_UNAVAILABLE);
    assert_noted(event, row);
}

/* `modes` has the letters of the modes that are counted. */
static inline void assert_modes(const struct event *event, const char *modes)
{
    assert_int_equal(event->exclude_user, !strchr(modes, 'u'));
    assert_int_equal(event->exclude_kernel, !strchr(modes, 'k'));
    assert_int_equal(event->exclude_hypervisor, !strchr(modes, 'h'));
}

static char machine_root[256];

static inline int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                               int type __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
    return remove(path);
}

/* Also a group teardown. */
static inline int use_this_machine(void **state __attribute__((unused)))
{
    if (machine_root[0])
        nftw(machine_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    machine_root[0] = '\0';
    return unsetenv("ERGON_SYSFS_ROOT");
}

/* Builds a tree from tests/fixtures/sysfs/NAME.txt, where each line is a path and the file's text. */
static inline void use_machine(const char *name)
{
    use_this_machine(NULL);
    const char *parent = getenv("TMPDIR");
    snprintf(machine_root, sizeof machine_root, "%s/ergon-sysfs-XXXXXX", parent ? parent : "/tmp");
    assert_non_null(mkdtemp(machine_root));
    setenv("ERGON_SYSFS_ROOT", machine_root, 1);

    char path[PATH_MAX];
    char lines[8192];
    assert_true(file_read_text(lines, sizeof lines, "fixtures/sysfs/%s.txt", name) > 0);
    for (char *rest = lines; rest;) {
        char *text = strsep(&rest, "\n");
        if (text[0] == '#')
            continue;
        const char *file = strsep(&text, " ");
        file_path(path, "%s/%s%s", machine_root, file[0] == '/' ? "" : "bus/event_source/devices/", file);
        char *slash = strrchr(path, '/');
        *slash = '\0';
        assert_int_equal(file_make_directories(path), 0);
        *slash = '/';
        FILE *out = fopen(path, "w");
        assert_non_null(out);
        fprintf(out, "%s\n", text);
        fclose(out);
    }
}

#endif
