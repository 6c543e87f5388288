#include "base/text/filter.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dynamic_library.h"
#include "base/text/demangle.h"
#include "base/text/pcre2_abi.h"

/* Where ECMAScript and Perl differ: [^] and [], \uXXXX, $ before a last newline, and unset groups. */
#define ECMASCRIPT                                                                                           \
    (REGEX_ALLOW_EMPTY_CLASS | REGEX_ECMASCRIPT_ESCAPES | REGEX_DOLLAR_ENDS_ONLY |                           \
     REGEX_MATCH_UNSET_REFERENCE)

struct filter {
    void *code;
    void *match_data;
    void *(*compile)(const char *pattern, size_t length, uint32_t options, int *error, size_t *error_offset,
                     void *context);
    int (*describe)(int error, char *text, size_t size);
    void *(*create_match_data)(uint32_t pairs, void *context);
    int (*match)(const void *code, const char *text, size_t length, size_t start, uint32_t options,
                 void *match_data, void *context);
    void (*free_match_data)(void *match_data);
    void (*free_code)(void *code);
};

static bool load(struct filter *filter)
{
    const struct library_function functions[] = {
        {"pcre2_compile_8", &filter->compile, false},
        {"pcre2_get_error_message_8", &filter->describe, false},
        {"pcre2_match_data_create_8", &filter->create_match_data, false},
        {"pcre2_match_8", &filter->match, false},
        {"pcre2_match_data_free_8", &filter->free_match_data, false},
        {"pcre2_code_free_8", &filter->free_code, false},
        {0},
    };
    return library_load("libpcre2-8.so.0", functions);
}

static bool compile(struct filter *filter, const char *pattern, char *error, size_t error_size)
{
    int code = 0;
    size_t offset = 0;
    uint32_t options = ECMASCRIPT | REGEX_UTF | REGEX_UNICODE_CLASSES | REGEX_MATCH_INVALID_UTF;
    filter->code = filter->compile(pattern, strlen(pattern), options, &code, &offset, NULL);
    /* Before 10.34, only matching bytes is safe on invalid UTF-8. */
    if (!filter->code && code == REGEX_ERROR_BAD_OPTIONS)
        filter->code = filter->compile(pattern, strlen(pattern), ECMASCRIPT, &code, &offset, NULL);
    if (!filter->code) {
        char cause[160] = "";
        filter->describe(code, cause, sizeof cause);
        snprintf(error, error_size, "%s at offset %zu", cause, offset);
        return false;
    }
    filter->match_data = filter->create_match_data(1, NULL);
    return filter->match_data != NULL;
}

struct filter *filter_compile(const char *pattern, char *error, size_t error_size)
{
    snprintf(error, error_size, "out of memory");
    struct filter *filter = calloc(1, sizeof *filter);
    if (!filter)
        return NULL;
    if (!load(filter))
        snprintf(error, error_size, "filters need libpcre2-8.so.0; install PCRE2 (Debian: libpcre2-8-0)");
    else if (compile(filter, pattern, error, error_size))
        return filter;
    filter_free(filter);
    return NULL;
}

bool filter_matches(const struct filter *filter, const char *name)
{
    return filter->match(filter->code, name, strlen(name), 0, 0, filter->match_data, NULL) >= 0;
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    if (filter->match_data)
        filter->free_match_data(filter->match_data);
    if (filter->code)
        filter->free_code(filter->code);
    free(filter);
}

/* This runs once a name, so the pattern is not kept: no lock guards it, and no leak checker finds it. */
static bool is_found(const char *pattern, const char *name, bool otherwise, char error[FILTER_ERROR_SIZE])
{
    if (!pattern[0])
        return otherwise;
    char cause[FILTER_ERROR_SIZE];
    struct filter *filter = filter_compile(pattern, cause, sizeof cause);
    bool found = filter ? filter_matches(filter, name) : otherwise;
    if (!filter)
        memcpy(error, cause, sizeof cause);
    filter_free(filter);
    return found;
}

bool filter_excludes(const char *include, const char *exclude, const char *name,
                     char error[FILTER_ERROR_SIZE])
{
    error[0] = '\0';
    /* Loading a C++ runtime could put the wrong one in the way of the program's. */
    char *readable = demangle(name, false);
    name = readable ? readable : name;
    bool excluded = !is_found(include, name, true, error) || is_found(exclude, name, false, error);
    free(readable);
    return excluded;
}
