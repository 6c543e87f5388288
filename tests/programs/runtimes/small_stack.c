/* Makes a span of each argument's name, on a thread whose stack is too small for a demangler. */
#include <limits.h>
#include <pthread.h>

#include <ergon/ergon.h>

static void *make_spans(void *names)
{
    for (char **name = names; *name; name++) {
        ergon_id unit = ergon_name(*name);
        ergon_begin(unit);
        ergon_end(unit);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN + 16384);
    if (argc < 2 || pthread_create(&thread, &attributes, make_spans, argv + 1) != 0)
        return 1;
    return pthread_join(thread, NULL);
}
