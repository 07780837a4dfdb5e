#pragma once

#include <optional>
#include <string_view>
#include "runtime/naming/managed_state.h"

namespace clrprobe {

// The address of a static number of a class of the core library, on .NET 9 and later. Nothing until the class
// has been loaded and given its storage.
std::optional<uint64_t> find_core_static(ManagedState& state, std::string_view name_space,
                                         std::string_view type, std::string_view field);

}  // namespace clrprobe
