#include "torch_stand_in.hpp"

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>

void expect(bool condition, const char *what)
{
    if (condition)
        return;
    std::fprintf(stderr, "expected that %s\n", what);
    std::_Exit(1);
}

namespace at
{
namespace
{

std::mutex callbacks_mutex;
std::vector<RecordFunctionCallback> global_callbacks;

StepCallbacks callbacks_for(RecordScope scope)
{
    const std::lock_guard<std::mutex> lock(callbacks_mutex);
    StepCallbacks step{{}, scope};
    for (const auto &callback : global_callbacks)
        if (callback.scopes.at(static_cast<size_t>(scope)))
            step.callbacks.push_back(callback);
    return step;
}

// The result is built in the middle of filled memory, to catch a callback that writes too little or too much.
void start(const RecordFunctionCallback &callback, const RecordFunction &function)
{
    constexpr uintptr_t filler = 0x5a5a5a5a5a5a5a5a;
    std::array<uintptr_t, 3> memory{filler, filler, filler};
    const auto *context = new (&memory[1]) std::unique_ptr<ObserverContext>(callback.start(function));
    expect(*context == nullptr, "the start callback returns no context");
    expect(memory[0] == filler && memory[2] == filler, "the start callback writes only its result");
}

} // namespace

uint64_t addGlobalCallback(RecordFunctionCallback callback)
{
    expect(callback.sampling_probability == 1, "the callback is not sampled");
    expect(!callback.needs_inputs && !callback.needs_outputs && !callback.needs_ids, "it needs no extras");
    // Gives other threads time to arrive during the attach, and changes errno as any library call may.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    errno = ENOENT;

    const std::lock_guard<std::mutex> lock(callbacks_mutex);
    global_callbacks.push_back(callback);
    return global_callbacks.size();
}

StepCallbacks getStepCallbacks(RecordScope scope)
{
    return callbacks_for(scope);
}

std::optional<StepCallbacks> getStepCallbacksUnlessEmpty(RecordScope scope)
{
    StepCallbacks step = callbacks_for(scope);
    if (step.callbacks.empty())
        return std::nullopt;
    return step;
}

RecordFunction::RecordFunction(StepCallbacks step, std::string name, bool async)
    : step_(std::move(step)), name_(std::move(name)), async_(async)
{
    for (const auto &callback : step_.callbacks)
        start(callback, *this);
}

RecordFunction::~RecordFunction()
{
    end();
}

void RecordFunction::end()
{
    for (const auto &callback : step_.callbacks)
        callback.end(*this, nullptr);
    step_.callbacks.clear();
}

const char *RecordFunction::name() const
{
    return name_.c_str();
}

bool RecordFunction::isAsync() const
{
    return async_;
}

} // namespace at
