#include "symbols/runtime_helpers.h"

#include <algorithm>
#include <array>

namespace clrprobe {

bool is_runtime_helper(const Frame& frame) {
  constexpr std::array prefixes = {"System.Runtime.CompilerServices.CastHelpers.",
                                   "System.Runtime.CompilerServices.AsyncHelpers.AllocContinuation",
                                   "System.RuntimeTypeHandle.InternalAlloc",
                                   "System.String.FastAllocateString",
                                   "System.Array.CreateInstanceMDArray",
                                   "System.Array.Ctor",
                                   "System.GC.AllocateNewArray",
                                   "System.Runtime.EH.",
                                   "Internal.Runtime.CompilerHelpers.ThrowHelpers.",
                                   "System.Environment.CallEntryPoint",
                                   "System.Runtime.ExceptionServices.InternalCalls."};
  return frame.module == "System.Private.CoreLib" &&
         std::ranges::any_of(prefixes, [&](const char* prefix) { return frame.name.starts_with(prefix); });
}

}  // namespace clrprobe
