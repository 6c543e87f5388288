#include "torch_stand_in.hpp"

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>
#include <vector>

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
thread_local std::vector<RecordFunctionCallback> local_callbacks;
thread_local bool enabled = true;

StepCallbacks callbacks_for(RecordScope scope)
{
    const std::lock_guard<std::mutex> lock(callbacks_mutex);
    StepCallbacks step{{}, 0, scope, false};
    for (const auto *list : {&global_callbacks, &local_callbacks}) {
        for (const auto &callback : *list) {
            if (!enabled || callback.sampling_probability != 1 ||
                !callback.scopes.at(static_cast<size_t>(scope)))
                continue;
            step.callbacks.at(step.count++) = callback.pair;
            step.needs_extras |= callback.needs_inputs || callback.needs_outputs || callback.needs_ids;
        }
    }
    return step;
}

// The result is built in the middle of filled memory, to catch a callback that writes too little or too much.
void start(const StartEndPair &callback, const RecordFunction &function)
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

uint64_t addThreadLocalCallback(RecordFunctionCallback callback)
{
    local_callbacks.push_back(callback);
    return local_callbacks.size();
}

void removeCallback(uint64_t handle)
{
    expect(handle == local_callbacks.size(), "only the latest callback is removed");
    local_callbacks.pop_back();
}

bool hasCallbacks()
{
    return !local_callbacks.empty() || !global_callbacks.empty();
}

void enableRecordFunction(bool enable)
{
    enabled = enable;
}

bool isRecordFunctionEnabled()
{
    return enabled;
}

StepCallbacks getStepCallbacks(RecordScope scope)
{
    return callbacks_for(scope);
}

std::optional<StepCallbacks> getStepCallbacksUnlessEmpty(RecordScope scope)
{
    StepCallbacks step = callbacks_for(scope);
    if (!step.count)
        return std::nullopt;
    return step;
}

RecordFunction::RecordFunction(StepCallbacks &&step) : step_(std::move(step))
{
}

RecordFunction::RecordFunction(StepCallbacks &&step, std::string name, bool async)
    : step_(std::move(step)), name_(std::move(name)), async_(async)
{
    runStartCallbacks();
}

void RecordFunction::runStartCallbacks()
{
    for (size_t i = 0; i < step_.count; i++)
        start(step_.callbacks.at(i), *this);
    started_ = true;
}

RecordFunction::~RecordFunction()
{
    for (size_t i = 0; started_ && i < step_.count; i++)
        step_.callbacks.at(i).end(*this, nullptr);
}

NAME_TYPE RecordFunction::name() const
{
    return name_.c_str();
}

void RecordFunction::_setAsync()
{
    async_ = true;
}

bool RecordFunction::isAsync() const
{
    return async_;
}

} // namespace at
