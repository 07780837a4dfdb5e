#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/naming/runtime_memory.h"

namespace clrprobe {

// What a type handle stands for. Other types are given by their handles.
struct TypeShape {
  enum class Kind : uint8_t { Defined, Array, Pointer, Reference, FunctionPointer, Continuation };

  Kind kind = Kind::Defined;
  uint64_t module = 0;  // Defined: the Module and the row of its TypeDef table.
  uint32_t rid = 0;
  std::vector<uint64_t> arguments;  // Those of enclosing types first.
  uint64_t element = 0;             // Of a Continuation, its parent.
  uint32_t rank = 0;                // 0 for T[].
  uint32_t base_size = 0;
  uint32_t component_size = 0;
  bool collectible = false;
};

struct MethodShape {
  uint64_t type = 0;
  uint32_t rid = 0;  // In the MethodDef table of the type's module.
  std::vector<uint64_t> arguments;
  std::optional<std::string> dynamic_name;  // Of a DynamicMethod or an IL stub, which have no row.
  uint64_t dynamic_name_address = 0;
};

std::optional<TypeShape> read_type(const RuntimeMemory& runtime, uint64_t type_handle);
// Runtime-async makes such types up, and they share a class that does not point back at them.
bool is_continuation_type(const RuntimeMemory& runtime, uint64_t table);
std::optional<MethodShape> read_method(const RuntimeMemory& runtime, uint64_t method_desc);

// Up to .NET 8: whether a MethodTable with these flags opens its optional members with a GenericsStaticsInfo,
// and where those members begin.
bool has_generic_statics(uint32_t flags);
uint64_t optional_members_of(const RuntimeMemory& runtime, uint64_t table);

}  // namespace clrprobe
