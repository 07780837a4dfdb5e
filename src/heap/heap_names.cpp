#include "heap/heap_names.h"

#include <algorithm>

#include "runtime/naming/type_system.h"
#include "symbols/managed_names.h"

namespace clrprobe {
namespace {

std::string name_of_table(ManagedState& state, uint64_t table) {
  const auto type = name_type(state, table);
  return type ? type->name : "[unknown type]";
}

}  // namespace

FieldName source_name_of(const DeclaredFields& declared, const Field& field) {
  constexpr std::string_view backing_suffix = ">k__BackingField";
  constexpr uint32_t max_methods = 1000;
  std::string name = declared.name_of(field);
  if (name.starts_with('<') && name.ends_with(backing_suffix))
    name = name.substr(1, name.size() - 1 - backing_suffix.size());
  const bool is_event =
      std::ranges::count(declared.metadata->first_method_names(declared.type_rid, max_methods),
                         "add_" + name) > 0;
  return {std::move(name), is_event};
}

Frame member_frame(ManagedState& state, uint64_t table, const std::string& prefix,
                   const std::string& member) {
  const auto type = read_type(state.runtime, table);
  const auto metadata = type ? state.modules.metadata_of(type->module) : nullptr;
  const std::string assembly = metadata ? metadata->assembly_name() : "";
  return {prefix + name_of_table(state, table) + member, kind_of_assembly(assembly), assembly};
}

Frame HeapNames::type_frame(TypeIndex type) const {
  return {name_of_table(state_, types_[type].table), FrameKind::Type};
}

bool HeapNames::is_delegate(TypeIndex type) {
  const uint64_t parent = state_.runtime.pointer(types_[type].table, state_.runtime.layout.type_parent);
  const auto [known, is_new] = is_delegate_base_.try_emplace(parent);
  if (is_new) known->second = name_of_table(state_, parent) == "System.MulticastDelegate";
  return known->second;
}

// A reference inside a struct goes by the struct's field, which is the last to begin at or before it.
HeapNames::Step HeapNames::step(TypeIndex holder, uint16_t slot) const {
  const uint64_t table = types_[holder].table;
  if (slot == HeapGraph::dependent_slot)
    return {member_frame(state_, table, "", " (as a key of a weak table)")};
  const uint32_t offset = 8 * (slot - 1);
  const RuntimeMemory& runtime = state_.runtime;
  if (is_continuation_type(runtime, table)) {
    constexpr uint32_t header_bytes = 16;
    const uint64_t parent = runtime.pointer(table, runtime.layout.type_parent);
    if (offset + header_bytes >= runtime.field<uint32_t>(parent, runtime.layout.type_base_size))
      return {member_frame(state_, table, "", " (a local of an awaiting method)")};
  }
  std::optional<Field> best;
  DeclaredFields its_type;
  uint64_t declarer = table;
  for (size_t depth = 0; declarer != 0 && depth < max_inheritance_depth; ++depth) {
    const DeclaredFields declared = declared_fields(state_, declarer);
    for (const Field& field : declared.fields) {
      if (field.storage != Field::Storage::Instance || !field.may_hold_references() ||
          field.offset > offset || (best && field.offset <= best->offset))
        continue;
      best = field;
      its_type.metadata = declared.metadata;
      its_type.type_rid = declared.type_rid;
    }
    declarer = runtime.pointer(declarer, runtime.layout.type_parent);
  }
  const FieldName field = best ? source_name_of(its_type, *best) : FieldName{"?"};
  return {member_frame(state_, table, "", '.' + field.name), field.is_event};
}

Frame HeapNames::several_paths(TypeIndex holder) const {
  return member_frame(state_, types_[holder].table, "", " (by several paths)");
}

}  // namespace clrprobe
