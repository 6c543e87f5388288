// A stand-in for the part of libtorch that the hook uses. The names, the signatures and the layout of
// RecordFunctionCallback are PyTorch's, so the C++ compiler applies the same calling conventions.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace at
{

enum class RecordScope : uint8_t {
    FUNCTION = 0,
    USER_SCOPE = 7,
};

struct RecordFunction;

struct ObserverContext {
    virtual ~ObserverContext() = default;
};

struct RecordFunctionCallback {
    std::unique_ptr<ObserverContext> (*start)(const RecordFunction &);
    void (*end)(const RecordFunction &, ObserverContext *);
    double sampling_probability;
    std::array<bool, 10> scopes;
    bool needs_inputs;
    bool needs_outputs;
    bool needs_ids;
};

struct StepCallbacks {
    std::vector<RecordFunctionCallback> callbacks;
    RecordScope scope;
};

struct RecordFunction {
    RecordFunction(StepCallbacks step, std::string name, bool async = false);
    RecordFunction(const RecordFunction &) = delete;
    ~RecordFunction();

    const char *name() const;
    bool isAsync() const;
    void end();

  private:
    StepCallbacks step_;
    std::string name_;
    bool async_;
};

uint64_t addGlobalCallback(RecordFunctionCallback callback);
StepCallbacks getStepCallbacks(RecordScope scope);
std::optional<StepCallbacks> getStepCallbacksUnlessEmpty(RecordScope scope);

} // namespace at

// Ends the program with `what` unless `condition` holds.
void expect(bool condition, const char *what);
