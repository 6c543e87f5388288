/* The sampler keeps its memory until its process ends, so a sanitized build must not look for leaks. */
#ifndef ERGON_TESTS_NEVER_FREED_H
#define ERGON_TESTS_NEVER_FREED_H

int __lsan_is_turned_off(void) __attribute__((visibility("default"), used));

int __lsan_is_turned_off(void) /* NOLINT(misc-definitions-in-headers) */
{
    return 1;
}

#endif
