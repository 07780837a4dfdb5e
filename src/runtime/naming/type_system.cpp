#include "runtime/naming/type_system.h"

#include <algorithm>
#include <bit>

namespace clrprobe {
namespace {

// MethodTable flags, from vm/methodtable.h.
constexpr uint32_t has_component_size = 0x80000000;
constexpr uint32_t array_category_mask = 0xc0000;
constexpr uint32_t array_category = 0x80000;
constexpr uint32_t is_vector = 0x20000;
constexpr uint32_t generics_mask = 0x30;

constexpr uint32_t max_array_rank = 32;
constexpr size_t max_generic_arguments = 64;

std::vector<uint64_t> read_type_handles(const RuntimeMemory& runtime, uint64_t address, size_t count) {
  auto handles = runtime.array<uint64_t>(address, std::min(count, max_generic_arguments));
  for (uint64_t& handle : handles) handle = runtime.fixed_up(handle);
  return handles;
}

// Each generic base class has a dictionary. The type's own is the last, and opens with the arguments.
std::vector<uint64_t> read_type_arguments(const RuntimeMemory& runtime, uint64_t table) {
  const uint64_t dictionaries = runtime.pointer(table, runtime.layout.type_instance_info);
  const auto dictionary_count = runtime.field<uint16_t>(dictionaries - 4, 0);
  if (dictionary_count == 0) return {};
  return read_type_handles(runtime, runtime.pointer(dictionaries, 8 * (dictionary_count - 1)),
                           runtime.field<uint16_t>(dictionaries - 2, 0));
}

// Up to .NET 8 the module field names where the type was loaded. Where the defining module differs, it is
// in the last of the "multipurpose slots" in use: two fixed ones, then more after the virtual table.
uint64_t read_defining_module(const RuntimeMemory& runtime, uint64_t table) {
  constexpr uint16_t has_module_override = 0x10;
  constexpr uint16_t earlier_slots = 0xf;
  const RuntimeLayout& layout = runtime.layout;
  uint32_t offset = layout.type_module;
  if (layout.type_module_is_loader_module) {
    const uint64_t canonical = runtime.pointer(table, layout.type_canonical);
    if (canonical & layout.type_canonical_tag)
      table = runtime.fixed_up(canonical - layout.type_canonical_tag);
    const auto flags = runtime.field<uint16_t>(table, layout.type_flags2);
    if (flags & has_module_override) {
      const int slot = std::popcount<uint16_t>(flags & earlier_slots);
      const int virtual_chunks = (runtime.field<uint16_t>(table, layout.type_virtual_count) + 7) / 8;
      offset = layout.type_instance_info + 8 * (slot < 2 ? slot : slot + virtual_chunks);
    }
  }
  return runtime.fixed_up(runtime.relative_pointer(table, offset));
}

// Up to .NET 8 a row number that does not fit 16 bits is the last of the optional members.
uint32_t read_overflowed_rid(const RuntimeMemory& runtime, uint64_t table, uint32_t flags) {
  constexpr uint16_t has_interface_map = 2;
  const int words = (has_generic_statics(flags) ? 2 : 0) +
                    (runtime.field<uint16_t>(table, runtime.layout.type_flags2) & has_interface_map ? 1 : 0);
  const uint64_t rid = runtime.pointer(optional_members_of(runtime, table), 8 * words);
  return rid >= UINT16_MAX && rid < 1 << 24 ? rid : 0;
}

// Pointers, and before .NET 5 arrays too, have a TypeDesc, which opens with its ECMA-335 element type.
std::optional<TypeShape> read_type_desc(const RuntimeMemory& runtime, uint64_t desc) {
  TypeShape type{.element = runtime.fixed_up(runtime.pointer(desc, runtime.layout.type_desc_element))};
  switch (runtime.field<uint8_t>(desc, 0)) {
    case 0x0f:
      type.kind = TypeShape::Kind::Pointer;
      return type;
    case 0x10:
      type.kind = TypeShape::Kind::Reference;
      return type;
    case 0x1b:
      return TypeShape{.kind = TypeShape::Kind::FunctionPointer};
    case 0x14: {
      // The rank is in the array's template MethodTable.
      const uint64_t table = runtime.fixed_up(runtime.relative_pointer(desc, 8));
      const auto array = table % 8 == 0 ? read_type(runtime, table) : std::nullopt;
      if (!array) return std::nullopt;
      type.rank = array->rank;
      [[fallthrough]];
    }
    case 0x1d:
      type.kind = TypeShape::Kind::Array;
      return type;
    default:
      return std::nullopt;
  }
}

}  // namespace

bool has_generic_statics(uint32_t flags) {
  return !(flags & has_component_size) && (flags & 4);
}

// They follow the virtual table and the multipurpose slots.
uint64_t optional_members_of(const RuntimeMemory& runtime, uint64_t table) {
  constexpr uint16_t multipurpose_slots = 0x1f;
  const RuntimeLayout& layout = runtime.layout;
  const uint64_t words = std::max(std::popcount<uint16_t>(runtime.field<uint16_t>(table, layout.type_flags2) &
                                                          multipurpose_slots),
                                  2) +
                         (runtime.field<uint16_t>(table, layout.type_virtual_count) + 7) / 8;
  return table + layout.type_instance_info + 8 * words;
}

std::optional<TypeShape> read_type(const RuntimeMemory& runtime, uint64_t type_handle) {
  constexpr uint64_t type_desc_tag = 2;
  constexpr uint32_t vector_base_size = 24;
  const RuntimeLayout& layout = runtime.layout;
  if (type_handle & type_desc_tag) return read_type_desc(runtime, type_handle - type_desc_tag);
  if (type_handle % 8 != 0) return std::nullopt;

  const auto flags = runtime.field<uint32_t>(type_handle, layout.type_flags);
  TypeShape type{.base_size = runtime.field<uint32_t>(type_handle, layout.type_base_size),
                 .component_size = flags & has_component_size ? flags & 0xffff : 0,
                 .collectible = (flags & layout.type_collectible_flag) != 0};
  if ((flags & array_category_mask) == array_category) {
    type.kind = TypeShape::Kind::Array;
    type.element = runtime.fixed_up(runtime.pointer(type_handle, layout.type_instance_info));
    // Other arrays store a length and a lower bound for each dimension.
    if ((flags & is_vector) == 0) type.rank = (type.base_size - vector_base_size) / 8;
    return type.rank <= max_array_rank ? std::optional(type) : std::nullopt;
  }
  type.rid = runtime.field<uint32_t>(type_handle, layout.type_flags2) >> layout.type_rid_shift;
  if (type.rid == 0) {
    type.kind = TypeShape::Kind::Continuation;
    type.element = runtime.pointer(type_handle, layout.type_parent);
    return is_continuation_type(runtime, type_handle) ? std::optional(type) : std::nullopt;
  }
  if (layout.type_rid_shift == 16 && type.rid == UINT16_MAX)
    type.rid = read_overflowed_rid(runtime, type_handle, flags);
  type.module = read_defining_module(runtime, type_handle);
  if (!(flags & has_component_size) && (flags & generics_mask)) {
    type.arguments = read_type_arguments(runtime, type_handle);
  }
  return type;
}

bool is_continuation_type(const RuntimeMemory& runtime, uint64_t table) {
  const RuntimeLayout& layout = runtime.layout;
  const uint64_t parent = runtime.pointer(table, layout.type_parent);
  return parent != 0 && parent == runtime.pointer(layout.continuation_type_variable) &&
         runtime.field<uint32_t>(table, layout.type_flags2) >> layout.type_rid_shift == 0;
}

std::optional<MethodShape> read_method(const RuntimeMemory& runtime, uint64_t method_desc) {
  // MethodClassification in vm/method.hpp.
  constexpr uint16_t classification_mask = 7;
  constexpr uint16_t instantiated = 5;
  constexpr uint16_t dynamic = 7;
  constexpr size_t max_name_bytes = 1024;
  const RuntimeLayout& layout = runtime.layout;
  const uint16_t classification =
      runtime.field<uint16_t>(method_desc, layout.method_flags) & classification_mask;
  if (classification == dynamic) {
    const uint64_t address = runtime.relative_pointer(method_desc, layout.dynamic_method_name);
    const auto name = runtime.memory.read_string(address, max_name_bytes);
    return name ? std::optional(MethodShape{.dynamic_name = name, .dynamic_name_address = address})
                : std::nullopt;
  }

  const uint64_t chunk =
      method_desc - layout.chunk_size -
      uint64_t{layout.method_alignment} * runtime.field<uint8_t>(method_desc, layout.method_chunk_index);
  const uint32_t high = runtime.field<uint16_t>(chunk, layout.chunk_token_range);
  const uint32_t low = runtime.field<uint16_t>(method_desc, layout.method_token);
  const uint32_t low_bits = layout.token_remainder_bits;
  MethodShape method{.type = runtime.fixed_up(runtime.relative_pointer(chunk, layout.chunk_type)),
                     .rid = (high << low_bits | (low & ((1U << low_bits) - 1))) & 0xffffff};
  if (method.type == 0) return std::nullopt;
  if (classification == instantiated) {
    method.arguments =
        read_type_handles(runtime, runtime.pointer(method_desc, layout.generic_method_arguments),
                          runtime.field<uint16_t>(method_desc, layout.generic_method_argument_count));
  }
  return method;
}

}  // namespace clrprobe
