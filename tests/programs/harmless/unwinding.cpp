/* Spans that control leaves without their end, and spans before and after main(). */
#include <atomic>
#include <csetjmp>
#include <fcntl.h>
#include <stdexcept>

#include "situation.h"

namespace
{

const int TURNS = 20;
sem_t ready;

struct Span {
    explicit Span(const char *name) : unit(ergon_name(name))
    {
        ergon_begin(unit);
    }
    Span(const Span &) = delete;
    Span &operator=(const Span &) = delete;
    ~Span()
    {
        ergon_end(unit);
    }
    ergon_id unit;
};

void *exit_in_spans(void *)
{
    Span guarded("guarded");
    work("inner");
    ergon_begin(ergon_name("bare"));
    pthread_exit(&ready);
}

void exit_threads()
{
    for (int i = 0; i < TURNS; i++)
        CHECK(join(start(exit_in_spans, nullptr)) == &ready);
    work("after");
}

void *outlive_main(void *main_thread)
{
    join(*static_cast<pthread_t *>(main_thread));
    work("after");
    join(start(work_on_thread, "after"));
    SAY("outlived\n");
    return nullptr;
}

void exit_main_thread()
{
    static pthread_t self = pthread_self();
    start(outlive_main, &self);
    ergon_begin(ergon_name("left"));
    work("inner");
    pthread_exit(nullptr);
}

/* The cancellation is pending through every kind of call, and none of them may act on it. */
void *cancel_late(void *)
{
    pthread_cancel(pthread_self());
    work("inner");
    empty_spans("many", 100000);
    ergon_phase(ergon_name("phase"));
    ergon_pause();
    ergon_resume();
    ergon_async_end(ergon_async_begin(ergon_name("job")));
    ergon_warn("a remark");
    ergon_begin(ergon_name("left"));
    sem_post(&ready);
    pthread_testcancel();
    return nullptr;
}

void cancel_deferred()
{
    CHECK(join(start(cancel_late, nullptr)) == PTHREAD_CANCELED && sem_trywait(&ready) == 0);
    work("after");
}

std::atomic<long> finished;

void *record_until_cancelled(void *)
{
    ergon_id unit = ergon_name("many");
    ergon_id phase = ergon_name("phase");
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr); /* NOLINT(cert-pos47-c): it is tested */
    for (;;) {
        ergon_begin(unit);
        ergon_end(unit);
        if (++finished % 64 == 0)
            ergon_phase(phase);
    }
}

void cancel_asynchronously()
{
    for (int i = 0; i < TURNS; i++) {
        long before = finished;
        pthread_t thread = start(record_until_cancelled, nullptr);
        while (finished == before)
            usleep(100);
        pthread_cancel(thread);
        CHECK(join(thread) == PTHREAD_CANCELED);
    }
    work("after");
    dprintf(STDERR_FILENO, "%ld\n", finished.load());
}

jmp_buf landing;

void leave_by_jump()
{
    longjmp(landing, 1); /* NOLINT(cert-err52-cpp): it is what is tested */
}

void leave_by_throw()
{
    throw std::runtime_error("thrown");
}

__attribute__((noinline)) void abandon_span(void (*leave)())
{
    ergon_begin(ergon_name("bare"));
    work("inner");
    leave();
    ergon_end(ergon_name("bare"));
}

void jump_once()
{
    ergon_begin(ergon_name("guarded"));
    if (!setjmp(landing)) /* NOLINT(cert-err52-cpp) */
        abandon_span(leave_by_jump);
    ergon_end(ergon_name("guarded"));
}

void jump_through_spans()
{
    for (int i = 0; i < TURNS; i++)
        jump_once();
    work("after");
}

void throw_through_spans()
{
    for (int i = 0; i < TURNS; i++) {
        try {
            Span guarded("guarded");
            abandon_span(leave_by_throw);
        } catch (const std::runtime_error &error) {
            SAY("%s\n", error.what());
        }
    }
    work("after");
}

bool at_the_edges;

struct Lifetime {
    const char *last;
    ~Lifetime()
    {
        if (at_the_edges)
            work(last);
    }
};

const Lifetime global{"static_destructor"};

/* glibc gives these main()'s arguments. */
void record_first(int count, char **words, char **)
{
    at_the_edges = count > 1 && strcmp(words[1], "edges") == 0;
    if (at_the_edges)
        work("constructor");
}

__attribute__((section(".init_array.00101"), used)) void (*const first)(int, char **, char **) = record_first;

__attribute__((destructor(101))) void record_last()
{
    if (at_the_edges)
        work("destructor");
}

void *leave_destructors(void *key)
{
    thread_local Lifetime local{"thread_local_destructor"};
    CHECK(local.last != nullptr);
    pthread_setspecific(*static_cast<pthread_key_t *>(key), "key_destructor");
    return nullptr;
}

void record_at_the_edges()
{
    pthread_key_t key;
    pthread_key_create(&key, [](void *name) { work(static_cast<const char *>(name)); });
    for (int i = 0; i < TURNS; i++)
        join(start(leave_destructors, &key));
    atexit([] { work("atexit"); });
}

void *record_for_ever(void *)
{
    empty_spans("many", 1000);
    sem_post(&ready);
    for (;;) {
        empty_spans("many", 100);
        ergon_async_end(ergon_async_begin(ergon_name("job")));
        join(start(work_on_thread, "inner"));
    }
}

void *exit_from_thread(void *)
{
    work("last");
    exit(5);
}

void exit_under_threads()
{
    for (int i = 0; i < 3; i++)
        start(record_for_ever, nullptr);
    for (int i = 0; i < 3; i++)
        await(&ready);
    start(exit_from_thread, nullptr);
    record_for_ever(nullptr);
}

/* A span takes one fault, and its thread counts it in a file once it has ended. */
void *count_ended_spans(void *count)
{
    const ergon_id unit = ergon_name("counted");
    const auto size = static_cast<size_t>(getpagesize());
    void *page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (auto &ended = *static_cast<std::atomic<long> *>(count);;) {
        ergon_begin(unit);
        *static_cast<volatile char *>(page) = 1;
        madvise(page, size, MADV_DONTNEED);
        ergon_end(unit);
        if (++ended == 100)
            sem_post(&ready);
    }
}

void return_under_threads()
{
    const int threads = 4;
    const int fd = open("ended", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(ftruncate(fd, threads * sizeof(long)) == 0);
    auto *counts =
        static_cast<long *>(mmap(nullptr, threads * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
    for (int i = 0; i < threads; i++)
        start(count_ended_spans, counts + i);
    for (int i = 0; i < threads; i++)
        await(&ready);
}

const situation situations[] = {
    {"return", return_under_threads},
    {"pthread_exit", exit_threads},
    {"main_exits", exit_main_thread},
    {"cancel", cancel_deferred},
    {"cancel_async", cancel_asynchronously},
    {"longjmp", jump_through_spans},
    {"throw", throw_through_spans},
    {"edges", record_at_the_edges},
    {"exit", exit_under_threads},
};

} // namespace

RUN_SITUATIONS(situations)
