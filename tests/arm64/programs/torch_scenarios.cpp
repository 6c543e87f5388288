// What a PyTorch program may do with ranges. torch_loader calls these by name.
#include "torch_stand_in.hpp"

#include <cerrno>
#include <stdexcept>
#include <thread>
#include <vector>

namespace
{

using Range = std::unique_ptr<at::RecordFunction>;

Range open_operator(const char *name)
{
    auto step = at::getStepCallbacksUnlessEmpty(at::RecordScope::FUNCTION);
    if (!step)
        return nullptr;
    expect(step->scope == at::RecordScope::FUNCTION, "the query gets its argument");
    return std::make_unique<at::RecordFunction>(std::move(*step), name);
}

Range open_range(const char *name, bool async = false, at::RecordScope scope = at::RecordScope::USER_SCOPE)
{
    auto step = at::getStepCallbacks(scope);
    expect(step.scope == scope, "the query gets its argument");
    return std::make_unique<at::RecordFunction>(std::move(step), name, async);
}

void run_operator(const char *name)
{
    open_operator(name).reset();
}

void end_on_another_thread(Range range)
{
    std::thread([&] { range.reset(); }).join();
}

void nest(int depth)
{
    std::vector<Range> ranges(depth);
    for (auto &range : ranges)
        range = open_operator("level");
    while (!ranges.empty())
        ranges.pop_back();
}

} // namespace

extern "C" {

void nothing()
{
}

void operators()
{
    errno = EDOM;
    for (int i = 0; i < 3; i++) {
        const Range linear = open_operator("aten::linear");
        run_operator("aten::t");
        run_operator("aten::addmm");
    }
    expect(errno == EDOM, "the hook keeps errno");
}

void range_before_any_operator()
{
    const Range range = open_range("main");
    run_operator("aten::add");
}

// Two waves, so that the second takes over the stacks of the first.
void threads()
{
    for (int wave = 0; wave < 2; wave++) {
        std::vector<std::thread> workers(8);
        for (auto &worker : workers)
            worker = std::thread(operators);
        for (auto &worker : workers)
            worker.join();
    }
}

void exception()
{
    try {
        [[maybe_unused]] const Range outer = open_operator("outer");
        [[maybe_unused]] const Range inner = open_operator("inner");
        throw std::runtime_error("shapes differ");
    } catch (const std::runtime_error &) {
        run_operator("after");
    }
}

void deep_nesting()
{
    const Range outer = open_range("outer");
    nest(1100);
    run_operator("after");
}

void out_of_order()
{
    const Range outer = open_range("outer");
    Range first = open_range("first");
    Range second = open_range("second");
    first.reset();
    Range third = open_range("second");
    second.reset();
    run_operator("inside");
    third.reset();
    run_operator("after");
}

void ended_elsewhere()
{
    const Range outer = open_range("outer");
    end_on_another_thread(open_range("handed over"));
    run_operator("after");

    Range waited_for = open_range("waited for");
    Range wait = open_operator("wait");
    end_on_another_thread(std::move(waited_for));
    run_operator("inside");
    wait.reset();
    run_operator("after");
}

void outlives_its_thread()
{
    Range range;
    std::thread([&] { range = open_range("orphan"); }).join();
    std::thread([&] {
        const Range outer = open_range("outer");
        range.reset();
        run_operator("inside");
    }).join();
}

void async_ranges()
{
    const Range outer = open_range("outer");
    Range first = open_range("all_reduce", true);
    Range second = open_range("all_reduce", true);
    run_operator("meanwhile");
    end_on_another_thread(std::move(first));
    second.reset();
}

void last_scope()
{
    open_range("last", false, at::RecordScope::LAST).reset();
}

void disabled_at_first()
{
    at::enableRecordFunction(false);
    run_operator("hidden");
    expect(!at::isRecordFunctionEnabled(), "the hook leaves recording off");
    at::enableRecordFunction(true);
}

void another_profiler_first()
{
    static int calls;
    at::RecordFunctionCallback callback{};
    callback.pair.start = [](const at::RecordFunction &) {
        calls++;
        return std::unique_ptr<at::ObserverContext>();
    };
    callback.pair.end = [](const at::RecordFunction &, at::ObserverContext *) {};
    callback.sampling_probability = 1;
    callback.scopes.fill(true);
    callback.needs_inputs = true;
    const uint64_t handle = at::addThreadLocalCallback(callback);
    operators();
    expect(calls == 9, "the other profiler sees only the program's operators");
    at::removeCallback(handle);
}

void passed_on()
{
    {
        const Range interpreter = open_range("aten::mm", false, at::RecordScope::LITE_INTERPRETER);
        const Range dispatcher = open_operator("aten::mm");
        run_operator("aten::to");
        const Range mode = open_operator("PythonDispatchMode");
        const Range again = open_operator("aten::mm");
        run_operator("aten::empty");
    }
    const Range outer = open_range("Tree::walk");
    const Range inner = open_range("Tree::walk");
    nest(2);
}

} // extern "C"
