#include "runtime/naming/static_fields.h"

#include <algorithm>
#include "runtime/naming/type_system.h"

namespace clrprobe {
namespace {

// FieldDesc, in vm/field.h.
struct FieldRecord {
  uint64_t enclosing_type;
  uint32_t rid : 24;
  uint32_t is_static : 1;
  uint32_t other_flags : 7;
  uint32_t offset : 27;
  uint32_t element_type : 5;
};

}  // namespace

std::optional<uint64_t> find_core_static(ManagedState& state, std::string_view name_space,
                                         std::string_view type, std::string_view field) {
  constexpr size_t max_fields = 64;
  constexpr uint64_t needs_class_constructor = 1;
  const RuntimeMemory& runtime = state.runtime;
  const RuntimeLayout& layout = runtime.layout;
  const auto metadata = state.modules.metadata_of(state.core_library);
  const uint32_t rid = metadata ? metadata->find_type(name_space, type) : 0;
  const uint64_t table = runtime.pointer(
      runtime.pointer(state.core_library, layout.module_types + layout.lookup_map_data), 8 * rid);
  if (const auto loaded = read_type(runtime, table); !loaded || loaded->rid != rid) return std::nullopt;

  const uint64_t statics =
      runtime.pointer(runtime.pointer(table, layout.type_auxiliary) - layout.statics_info_size,
                      layout.statics_of_numbers) &
      ~needs_class_constructor;
  const uint64_t fields = runtime.pointer(runtime.pointer(table, layout.type_canonical), layout.class_fields);
  for (const FieldRecord& record : runtime.array<FieldRecord>(fields, max_fields)) {
    if (record.enclosing_type != table || statics == 0) break;
    if (record.is_static && metadata->field_name(record.rid) == field) return statics + record.offset;
  }
  return std::nullopt;
}

}  // namespace clrprobe
