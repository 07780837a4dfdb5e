#include "runtime/naming/fields.h"

#include "runtime/naming/type_system.h"

namespace clrprobe {
namespace {

// FieldDesc, in vm/field.h.
struct FieldRecord {
  uint64_t enclosing_type;
  uint32_t rid : 24;
  uint32_t is_static : 1;
  uint32_t is_thread_static : 1;
  uint32_t is_in_image : 1;
  uint32_t protection : 3;
  uint32_t has_long_rid : 1;  // Up to .NET 7, a hash of the name otherwise takes the upper bits.
  uint32_t unused : 1;
  uint32_t offset : 27;
  uint32_t element_type : 5;
};

Field::Storage storage_of(const FieldRecord& record) {
  if (!record.is_static) return Field::Storage::Instance;
  if (record.is_in_image) return Field::Storage::InImage;
  return record.is_thread_static ? Field::Storage::ThreadStatic : Field::Storage::Static;
}

}  // namespace

uint64_t canonical_table(const RuntimeMemory& runtime, uint64_t table) {
  const RuntimeLayout& layout = runtime.layout;
  uint64_t type_class = runtime.pointer(table, layout.type_canonical);
  if (type_class & layout.type_canonical_tag) {
    table = type_class - layout.type_canonical_tag;
    type_class = runtime.pointer(table, layout.type_canonical);
  }
  return type_class % 8 == 0 && table % 8 == 0 && runtime.pointer(type_class, layout.class_type) == table
             ? table
             : 0;
}

// The list's length is packed differently in each version, so its end is told by what follows.
DeclaredFields declared_fields(ManagedState& state, uint64_t table) {
  constexpr size_t max_fields = 65536;
  constexpr size_t batch = 16;
  const RuntimeMemory& runtime = state.runtime;
  const uint64_t canonical = canonical_table(runtime, table);
  const uint64_t list =
      runtime.pointer(runtime.pointer(canonical, runtime.layout.type_canonical), runtime.layout.class_fields);
  const auto type =
      runtime.pointer(list) == canonical && list != 0 ? read_type(runtime, canonical) : std::nullopt;
  if (!type || type->kind != TypeShape::Kind::Defined) return {};
  DeclaredFields declared{state.modules.metadata_of(type->module), type->rid};
  while (declared.metadata && declared.fields.size() < max_fields) {
    const auto records =
        runtime.array<FieldRecord>(list + declared.fields.size() * sizeof(FieldRecord), batch);
    for (const FieldRecord& record : records) {
      const uint32_t rid =
          runtime.layout.field_rids_are_packed && !record.has_long_rid ? record.rid % (1 << 17) : record.rid;
      if (record.enclosing_type != canonical || record.element_type == 0 ||
          !declared.metadata->may_declare_field(type->rid, rid))
        return declared;
      declared.fields.push_back(
          {rid, record.offset, static_cast<uint8_t>(record.element_type), storage_of(record)});
    }
    if (records.size() < batch) break;
  }
  return declared;
}

std::optional<uint32_t> instance_field_offset(ManagedState& state, uint64_t table, std::string_view name) {
  for (size_t depth = 0; table != 0 && depth < max_inheritance_depth; ++depth) {
    const DeclaredFields declared = declared_fields(state, table);
    for (const Field& field : declared.fields) {
      if (field.storage == Field::Storage::Instance && declared.name_of(field) == name)
        return 8 + field.offset;
    }
    table = state.runtime.pointer(table, state.runtime.layout.type_parent);
  }
  return std::nullopt;
}

// A Module's table of its types is known by String's place in it.
uint64_t find_core_type(ManagedState& state, std::string_view name_space, std::string_view name) {
  const RuntimeMemory& runtime = state.runtime;
  const auto metadata = state.modules.metadata_of(state.core_library);
  const uint32_t rid = metadata ? metadata->find_type(name_space, name) : 0;
  const uint32_t string_rid = read_type(runtime, state.string_table).value_or(TypeShape()).rid;
  for (const uint64_t types :
       runtime.array<uint64_t>(state.core_library, rid == 0 ? 0 : RuntimeMemory::module_words)) {
    if (runtime.pointer(types, 8 * string_rid) != state.string_table) continue;
    const uint64_t table = runtime.pointer(types, 8 * rid);
    if (read_type(runtime, table).value_or(TypeShape()).rid == rid) return table;
  }
  return 0;
}

std::optional<uint64_t> find_core_static(ManagedState& state, std::string_view name_space,
                                         std::string_view type, std::string_view field) {
  constexpr uint64_t needs_class_constructor = 1;
  const RuntimeMemory& runtime = state.runtime;
  const RuntimeLayout& layout = runtime.layout;
  const uint64_t table = find_core_type(state, name_space, type);
  const DeclaredFields declared = declared_fields(state, table);
  const uint64_t statics =
      runtime.pointer(runtime.pointer(table, layout.type_auxiliary) - layout.statics_info_size,
                      layout.statics_of_numbers) &
      ~needs_class_constructor;
  if (statics == 0) return std::nullopt;
  for (const Field& each : declared.fields) {
    if (each.storage == Field::Storage::Static && declared.name_of(each) == field)
      return statics + each.offset;
  }
  return std::nullopt;
}

}  // namespace clrprobe
