#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <set>
#include "base/frame.h"
#include "runtime/naming/managed_state.h"
#include "runtime/naming/type_system.h"
#include "symbols/resolved_code.h"

namespace clrprobe {

struct NamedMethod {
  Frame frame;
  bool named = false;                                // False if only the module and the token are known.
  std::shared_ptr<const AssemblyMetadata> metadata;  // Null for a dynamic method.
  uint64_t module = 0;
  uint32_t rid = 0;
  std::set<uint64_t> name_sources;  // The words that its name rests on: its own text, or its modules' ids.
};

std::optional<NamedMethod> name_method(ManagedState& state, uint64_t method_desc);
// By its type and row alone.
std::optional<NamedMethod> name_method(ManagedState& state, const MethodShape& method);
std::optional<ResolvedType> name_type(ManagedState& state, uint64_t type_handle);

FrameKind kind_of_assembly(std::string_view assembly_name);
Frame dynamic_method_frame(const std::string& name);

}  // namespace clrprobe
