#pragma once

#include <vector>

#include "sampling/estimator.h"
#include "stacks/type_cache.h"

namespace clrprobe {

// The objects in the sample's data, which is a piece of the heap. None unless they fill it exactly.
std::vector<RunObjects> read_object_run(const Sample& sample, TypeCache& types);

}  // namespace clrprobe
