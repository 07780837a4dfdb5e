#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/naming/managed_state.h"

namespace clrprobe {

struct Field {
  enum class Storage : uint8_t { Instance, Static, ThreadStatic, InImage };

  uint32_t rid = 0;
  uint32_t offset = 0;  // Of an instance field: from the end of an object's first word, or a struct's start.
  uint8_t element_type = 0;  // ECMA-335's.
  Storage storage = Storage::Instance;

  // A static struct is boxed.
  bool may_hold_references() const { return element_type == 0x11 || element_type == 0x12; }
};

// The fields that one type declares.
struct DeclaredFields {
  std::shared_ptr<const AssemblyMetadata> metadata;
  uint32_t type_rid = 0;
  std::vector<Field> fields;

  std::string name_of(const Field& field) const { return metadata->field_name(field.rid).value_or("?"); }
};

// The MethodTable that a type shares its EEClass with. 0 unless that class points back, as a real one does.
uint64_t canonical_table(const RuntimeMemory& runtime, uint64_t table);

// From .NET 6.
DeclaredFields declared_fields(ManagedState& state, uint64_t table);

// From the start of an object of that type or of one derived from it.
std::optional<uint32_t> instance_field_offset(ManagedState& state, uint64_t table, std::string_view name);

// The MethodTable of a type of the core library; 0 until it is loaded. A nested type has no namespace.
uint64_t find_core_type(ManagedState& state, std::string_view name_space, std::string_view name);

// The address of a static number of a class of the core library, on .NET 9 and later. Nothing until the class
// has been loaded and given its storage.
std::optional<uint64_t> find_core_static(ManagedState& state, std::string_view name_space,
                                         std::string_view type, std::string_view field);

inline constexpr size_t max_inheritance_depth = 64;

}  // namespace clrprobe
