// The tour that tests/scenarios/bindings.py describes.
#include <ergon/ergon.hpp>

#include <thread>
#include <type_traits>
#include <utility>

#include "touch.h"

static_assert(!std::is_move_constructible<ergon::span>::value, "a span stays in its block");
static_assert(!std::is_move_constructible<ergon::assist>::value, "an assist stays in its block");
static_assert(!std::is_copy_constructible<ergon::async_span>::value, "an async span ends once");
static_assert(std::is_nothrow_move_constructible<ergon::async_span>::value, "containers can hold it");

static void fail(int pages)
{
    ERGON_SPAN("failing");
    const ergon::span inner(ergon_name("inner"));
    touch_pages(pages);
    throw pages;
}

static void serve(ergon::async_span request, ergon_token outer)
{
    {
        const ergon::assist assist(request.token());
        touch_pages(400);
    }
    request.end();
    const ergon::assist assist(outer);
    touch_pages(500);
}

int main()
{
    {
        const ergon::paused paused;
        // The first exception pages the unwinder in.
        try {
            fail(800);
        } catch (int) {
        }
    }
    {
        const ergon::span outer("outer");
        for (int turn = 0; turn < 3; turn++) {
            try {
                fail(200);
            } catch (int) {
            }
        }
        touch_pages(100);
        ergon::async_span request("request");
        request = ergon::async_span("request");
        ergon::async_span &same = request;
        request = std::move(same);
        std::thread(serve, std::move(request), ergon_current()).join();
    }
    ergon_phase(ergon_name("stw"));
    {
        const ergon::span collect("collect");
        touch_pages(300);
    }
    ergon_phase(ergon_name("other"));
    if (ergon_active())
        ergon_warn("toured");
}
