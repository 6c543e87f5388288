// ITT tasks, with handles from before the tool is loaded and from after.
#include <cstdio>
#include <thread>

#include <ittnotify.h>

#include "touch.hpp"

// The version is the word after the eight bytes of magic.
extern "C" unsigned long __itt__ittapi_global[];

static void begin(__itt_domain *domain, const char *name)
{
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name));
}

int main(int argc, char **)
{
    if (argc > 1)
        __itt__ittapi_global[1] = 4;
    __itt_domain *early = __itt_domain_create("work");
    begin(early, "outer");
    __itt_domain *late = __itt_domain_create("work");
    __itt_domain *other = __itt_domain_create("other");
    __itt_thread_set_name("main");

    for (int i = 0; i < 3; i++) {
        begin(other, "inner");
        __itt_task_end(other);
    }
    __itt_task_begin_fn(early, __itt_null, __itt_null, reinterpret_cast<void *>(touch));
    __itt_task_end(early);
    __itt_task_begin_ex(early, nullptr, 1, __itt_null, __itt_null, __itt_string_handle_create("past"));
    __itt_task_end_ex(early, nullptr, 2);

    __itt_id a = __itt_id_make(&early, 1), b = __itt_id_make(&early, 2);
    __itt_task_begin_overlapped(early, a, __itt_null, __itt_string_handle_create("a"));
    __itt_task_begin_overlapped(early, b, __itt_null, __itt_string_handle_create("b"));
    __itt_task_end_overlapped(early, a);
    __itt_task_end(late);
    std::thread([&] { __itt_task_end_overlapped(late, b); }).join();

    touch(1);
    begin(early, "touch");
    touch(100);
    __itt_task_end(early);

    if (other)
        other->flags = 0;
    begin(other, "disabled");
    __itt_task_end(other);
    __itt_string_handle *once = __itt_string_handle_create("same");
    __itt_string_handle *again = __itt_string_handle_create("same");
    std::puts(once == again ? "same" : "different");
}
