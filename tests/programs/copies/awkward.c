/* A program that is hard on a static library: it has names that libergon also has, spans before and after
 * main(), and a page that nobody may read. It may also link a library that wants libergon.so. */
#include <ergon/ergon.h>

#include <sys/mman.h>

#include "chain.h"

#define LARGEST_PAGE 65536

int map_put = 1, log_message = 2, recorder = 3;

static _Alignas(LARGEST_PAGE) char guard[LARGEST_PAGE];

static void span(const char *name)
{
    ergon_begin(ergon_name(name));
    ergon_end(ergon_name(name));
}

__attribute__((constructor)) static void before_main(void)
{
    if (mprotect(guard, sizeof guard, PROT_NONE) != 0)
        err(1, "mprotect");
    span("constructor");
}

__attribute__((destructor)) static void after_main(void)
{
    span("destructor");
    mprotect(guard, sizeof guard, PROT_READ | PROT_WRITE);
}

int main(void)
{
#ifdef WITH_LIBRARY
    ergon_begin(ergon_name("main"));
    chain((char *[]){NULL});
    ergon_end(ergon_name("main"));
#endif
    return map_put + log_message + recorder != 6;
}
