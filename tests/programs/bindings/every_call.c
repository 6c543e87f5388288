/* Every part of the headers, as C and as C++. Most variables are used by ergon's calls alone. */
#ifdef __cplusplus
#include <ergon/ergon.hpp>
#else
#include <ergon/ergon.h>
#endif

static uint64_t read_count(void *context)
{
    return context ? 1 : 0;
}

static int evaluated;

static const char *counted(const char *name)
{
    evaluated++;
    return name;
}

static void mark(const char *message, ergon_id phase)
{
    ERGON_SPAN_FUNCTION();
    ERGON_SPAN("literal");
    ERGON_SPAN_ID(ergon_name(counted("id")));
    const uint32_t devices[] = {0};
#ifdef NO_POINTER
#define end ergon_end
#else
    void (*end)(ergon_id) = ergon_end;
#endif
    ergon_id unit = ergon_name(counted("unit"));
    ergon_token request = ergon_async_begin(unit);
    ergon_token run = ergon_msprof_begin(devices, 1);
    ergon_begin(unit);
    ergon_assist_begin(ergon_current());
    ergon_assist_end();
    ergon_assist_begin(ergon_current_path());
    ergon_assist_end();
    end(unit);
    ergon_async_end(request);
    ergon_phase(phase);
    ergon_pause();
    ergon_resume();
    ergon_warn(message);
    ergon_msprof_end(run);
    ergon_msprof_finish();
#ifdef __cplusplus
    const ergon::span span(unit);
    ergon::async_span whole;
    whole = ergon::async_span("whole");
    const ergon::assist assist(whole.token());
    const ergon::paused paused;
#endif
}

int main(void)
{
    ergon_id phase = ergon_name("phase");
    mark("message", phase);
    return !phase || evaluated != 2 || ergon_active() || ergon_counter("count", "", read_count, &evaluated);
}
