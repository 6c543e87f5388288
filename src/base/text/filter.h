/* ECMAScript regular expressions over names, through PCRE2, which is loaded on first use. */
#ifndef ERGON_BASE_TEXT_FILTER_H
#define ERGON_BASE_TEXT_FILTER_H

#include <stdbool.h>
#include <stddef.h>

struct filter;

/* Returns NULL, with the cause in `error`, for a bad pattern or when PCRE2 is not installed. */
struct filter *filter_compile(const char *pattern, char *error, size_t error_size);

/* An unanchored search. `name` may be invalid UTF-8. One thread at a time. */
bool filter_matches(const struct filter *filter, const char *name);

/* Each filter may be NULL. */
static inline bool filter_keeps(const struct filter *include, const struct filter *exclude, const char *name)
{
    return (!include || filter_matches(include, name)) && (!exclude || !filter_matches(exclude, name));
}

/* Accepts NULL. */
void filter_free(struct filter *filter);

#define FILTER_ERROR_SIZE 256

/* Whether the patterns, each empty for none, leave out a name once it is demangled. A pattern that cannot be
 * used is ignored, with the cause in `error`, which is otherwise empty. */
bool filter_excludes(const char *include, const char *exclude, const char *name,
                     char error[FILTER_ERROR_SIZE]);

#endif
