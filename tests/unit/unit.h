/* cmocka, after the headers that it needs. */
#ifndef ERGON_TESTS_UNIT_H
#define ERGON_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Marks the test as skipped, and says why. */
#define SKIP(reason)                                                                                         \
    do {                                                                                                     \
        print_message("skipped: %s\n", reason);                                                              \
        skip();                                                                                              \
    } while (0)

#endif
