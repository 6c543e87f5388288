// The interleaved tasks that tests/scenarios/bindings.py describes.
#include <ergon/coroutine.hpp>

#include <cstdlib>
#include <thread>
#include <vector>

#include "touch.h"

static std::vector<std::coroutine_handle<>> ready;

// It starts when it is resumed or awaited.
struct task {
    struct promise_type {
        std::coroutine_handle<> awaiting = std::noop_coroutine();

        struct hand_back : std::suspend_always {
            std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> done) noexcept
            {
                return done.promise().awaiting;
            }
        };

        // clang-format off
        task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        hand_back final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::abort(); }
        // clang-format on
    };

    std::coroutine_handle<promise_type> handle;

    auto operator co_await() &&
    {
        struct start : std::suspend_always {
            std::coroutine_handle<promise_type> child;

            std::coroutine_handle<> await_suspend(std::coroutine_handle<> parent)
            {
                child.promise().awaiting = parent;
                return child;
            }
        };
        return start{{}, handle};
    }
};

struct turn : std::suspend_always {
    void await_suspend(std::coroutine_handle<> coroutine)
    {
        ready.push_back(coroutine);
    }
};

struct refused : std::suspend_always {
    bool await_suspend(std::coroutine_handle<>)
    {
        throw 0;
    }
};

static task work(const char *name, int pages, ergon_token parent = 0)
{
    ergon::coroutine_span span(name, parent);
    touch_pages(pages);
    co_await span(turn{});
    touch_pages(pages);
}

static task large()
{
    ergon::coroutine_span span("large");
    touch_pages(300);
    co_await span(turn{});
    co_await span(std::suspend_never{});
    try {
        co_await span(refused{});
    } catch (int) {
        touch_pages(300);
    }
    co_await span(work("child", 200, span.token()));
    const ergon::span step("step");
    touch_pages(100);
}

static task cancelled()
{
    ergon::coroutine_span span("cancelled");
    touch_pages(100);
    co_await span(std::suspend_always{});
}

static void take_turns()
{
    for (const std::coroutine_handle<> coroutine : std::exchange(ready, {}))
        coroutine.resume();
    touch_pages(1000);
}

int main()
{
    // The first exception pages the unwinder in.
    try {
        throw 0;
    } catch (int) {
    }
    const task waits = cancelled();
    ready = {work("small", 100).handle, large().handle, work("small", 100).handle, waits.handle};
    take_turns();
    std::thread(take_turns).join();
    take_turns();
    waits.handle.destroy();
    return !ready.empty();
}
