// A stand-in for the part of libtorch that the hook uses. The names, the signatures and the layout of
// RecordFunctionCallback are PyTorch's, so the C++ compiler applies the same calling conventions. The macros
// make changes that a later release might.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#ifndef SCOPE_COUNT
#define SCOPE_COUNT 10
#endif
#ifndef NAME_TYPE
#define NAME_TYPE const char *
#endif

namespace at
{

enum class RecordScope : uint8_t {
    FUNCTION = 0,
    LITE_INTERPRETER = 6,
    USER_SCOPE = 7,
    LAST = SCOPE_COUNT - 1,
};

struct RecordFunction;

struct ObserverContext {
    virtual ~ObserverContext() = default;
};

#ifdef BOXED_CALLBACKS
template <typename Signature> using Callable = std::function<Signature>;
#else
template <typename Signature> using Callable = Signature *;
#endif

struct StartEndPair {
    Callable<std::unique_ptr<ObserverContext>(const RecordFunction &)> start;
    Callable<void(const RecordFunction &, ObserverContext *)> end;
};

struct RecordFunctionCallback {
#ifdef LEADING_MEMBER
    const char *owner;
#endif
    StartEndPair pair;
    double sampling_probability;
    std::array<bool, SCOPE_COUNT> scopes;
    bool needs_inputs;
    bool needs_outputs;
    bool needs_ids;
};

struct StepCallbacks {
    std::array<StartEndPair, 4> callbacks;
    size_t count;
    RecordScope scope;
    bool needs_extras;
};

struct RecordFunction {
    explicit RecordFunction(StepCallbacks &&step);
    RecordFunction(StepCallbacks &&step, std::string name, bool async = false);
    RecordFunction(const RecordFunction &) = delete;
    ~RecordFunction();

    NAME_TYPE name() const;
    bool isAsync() const;
    void _setAsync();
    void runStartCallbacks();

  private:
    StepCallbacks step_;
    std::string name_;
    bool async_ = false;
    bool started_ = false;
};

uint64_t addGlobalCallback(RecordFunctionCallback callback);
uint64_t addThreadLocalCallback(RecordFunctionCallback callback);
void removeCallback(uint64_t handle);
bool hasCallbacks();
void enableRecordFunction(bool enable);
bool isRecordFunctionEnabled();
StepCallbacks getStepCallbacks(RecordScope scope);
std::optional<StepCallbacks> getStepCallbacksUnlessEmpty(RecordScope scope);

} // namespace at

// Ends the program with `what` unless `condition` holds.
void expect(bool condition, const char *what);
