/* Threads that allocate from libgc, under a callback of the program's own. It prints what libgc and the
 * callback counted. With an argument, the collector is incremental. Also built as a plug-in. */
#define GC_THREADS
#include <gc.h>
#include <pthread.h>
#include <stdio.h>

#define THREADS 3

int collect_in_threads(int incremental);

static unsigned long marks;

static void count_marks(GC_EventType event)
{
    marks += event == GC_EVENT_MARK_END;
}

static void *allocate(void *unused)
{
    for (int round = 0; round < 5; round++) {
        void **list = NULL;
        for (int i = 0; i < 20000; i++) {
            void **cell = GC_MALLOC(64);
            *cell = list;
            list = cell;
        }
        GC_gcollect();
    }
    return unused;
}

int collect_in_threads(int incremental)
{
    GC_INIT();
    if (incremental)
        GC_enable_incremental();
    if (GC_get_on_collection_event())
        return 1;
    unsigned long before = GC_get_gc_no();
    GC_set_on_collection_event(count_marks);
    if (GC_get_on_collection_event() != count_marks)
        return 2;

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, allocate, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    GC_set_on_collection_event(NULL);
    unsigned long while_set = GC_get_gc_no() - before;
    GC_gcollect();
    printf("%lu %lu %lu\n", (unsigned long)GC_get_gc_no(), while_set, marks);
    return fflush(stdout);
}

int main(int argc, char **argv)
{
    (void)argv;
    return collect_in_threads(argc > 1);
}
