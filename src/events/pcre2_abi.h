/* The constants of PCRE2's binary interface that ergon uses, so that building needs none of its headers. */
#ifndef ERGON_EVENTS_PCRE2_ABI_H
#define ERGON_EVENTS_PCRE2_ABI_H

enum {
    REGEX_UNICODE_CLASSES = 0x00020000,
    REGEX_UTF = 0x00080000,
    REGEX_MATCH_INVALID_UTF = 0x04000000,
    REGEX_ERROR_BAD_OPTIONS = 117,
};

#endif
