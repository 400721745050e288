#pragma once

#include "workload/workload.h"

#include <span>

namespace streamscope {

/// One key of a step in a workload file, with its value as text.
struct StepKey {
    std::string_view key;
    bool (*appliesTo)(StepKind) = nullptr;
    std::string (*get)(const Step&) = nullptr;
    /// Throws InputError.
    void (*set)(Step&, std::string_view) = nullptr;
};

/// Every key but `do`, which gives the kind.
std::span<const StepKey> stepKeys();

/// A step with the values that its keys have where a file leaves them out.
Step defaultStep(StepKind kind);

/// Throws InputError, which names the key and says which keys this kind of step has.
void setStepKey(Step& step, std::string_view key, std::string_view value);

} // namespace streamscope
