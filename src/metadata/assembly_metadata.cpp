#include "metadata/assembly_metadata.h"

#include <algorithm>

namespace clrprobe {
namespace {

// Columns, from ECMA-335 II.22.
constexpr size_t module_name_column = 1;
constexpr size_t module_id_column = 2;
constexpr size_t assembly_name_column = 7;
constexpr size_t type_flags_column = 0;
constexpr size_t type_name_column = 1;
constexpr size_t type_namespace_column = 2;
constexpr size_t type_fields_column = 4;
constexpr size_t type_methods_column = 5;
constexpr size_t method_rva_column = 0;
constexpr size_t method_name_column = 3;
constexpr size_t field_name_column = 1;
constexpr size_t nested_type_column = 0;
constexpr size_t enclosing_type_column = 1;
constexpr size_t parameter_number_column = 0;
constexpr size_t parameter_owner_column = 2;
constexpr size_t parameter_name_column = 3;

bool has_nested_visibility(uint32_t type_flags) {
  return (type_flags & 7) >= 2;
}

}  // namespace

std::optional<AssemblyMetadata> AssemblyMetadata::open(const Region& root) {
  const auto tables = MetadataTables::open(root);
  if (!tables) return std::nullopt;
  AssemblyMetadata metadata(*tables);
  auto name = metadata.string_in(MetadataTable::Assembly, 1, assembly_name_column);
  if (!name) name = metadata.string_in(MetadataTable::Module, 1, module_name_column);
  const auto module = tables->row(MetadataTable::Module, 1);
  if (module) metadata.version_id_place_ = tables->guid((*module)[module_id_column]);
  const auto version_id = metadata.read_version_id();
  if (!name || !version_id) return std::nullopt;
  metadata.assembly_name_ = *name;
  metadata.version_id_ = *version_id;
  return metadata;
}

std::optional<AssemblyMetadata> AssemblyMetadata::with_edits(const EditedTables& edits) const {
  const auto tables = tables_.with_edits(edits);
  if (!tables) return std::nullopt;
  AssemblyMetadata edited = *this;
  edited.tables_ = *tables;
  const auto first_type = [](const AssemblyMetadata& of) {
    return of.string_in(MetadataTable::TypeDef, 1, type_name_column);
  };
  const bool has_all_rows =
      tables->row_count(MetadataTable::MethodDef) >= tables_.row_count(MetadataTable::MethodDef);
  return has_all_rows && first_type(edited) == first_type(*this) ? std::optional(edited) : std::nullopt;
}

std::optional<uint32_t> AssemblyMetadata::method_rva(uint32_t rid) const {
  const auto row = tables_.row(MetadataTable::MethodDef, rid);
  return row ? std::optional((*row)[method_rva_column]) : std::nullopt;
}

std::optional<TypeDefinition> AssemblyMetadata::type(uint32_t rid) const {
  constexpr size_t max_nesting = 32;
  TypeDefinition definition;
  while (definition.names.size() < max_nesting) {
    const auto row = tables_.row(MetadataTable::TypeDef, rid);
    const auto name = row ? tables_.string((*row)[type_name_column]) : std::nullopt;
    if (!name || name->empty()) return std::nullopt;
    definition.names.insert(definition.names.begin(), *name);
    if (!has_nested_visibility((*row)[type_flags_column])) {
      definition.name_space = tables_.string((*row)[type_namespace_column]).value_or("");
      return definition;
    }
    const auto enclosing = tables_.rows_with(MetadataTable::NestedClass, nested_type_column, rid);
    if (enclosing.empty()) return std::nullopt;
    rid = enclosing.front()[enclosing_type_column];
  }
  return std::nullopt;
}

uint32_t AssemblyMetadata::find_type(std::string_view name_space, std::string_view name) const {
  constexpr uint32_t max_searched_rows = 10'000;
  for (uint32_t rid = 1; rid <= std::min(tables_.row_count(MetadataTable::TypeDef), max_searched_rows);
       ++rid) {
    if (string_in(MetadataTable::TypeDef, rid, type_name_column) == name &&
        string_in(MetadataTable::TypeDef, rid, type_namespace_column) == name_space)
      return rid;
  }
  return 0;
}

bool AssemblyMetadata::may_declare_field(uint32_t type_rid, uint32_t field_rid) const {
  if (field_rid == 0 || field_rid > tables_.row_count(MetadataTable::Field)) return false;
  if (tables_.is_editable_form()) return true;
  const auto row = tables_.row(MetadataTable::TypeDef, type_rid);
  const auto next = tables_.row(MetadataTable::TypeDef, type_rid + 1);
  return row && field_rid >= (*row)[type_fields_column] && (!next || field_rid < (*next)[type_fields_column]);
}

std::optional<std::string> AssemblyMetadata::field_name(uint32_t rid) const {
  return string_in(MetadataTable::Field, rid, field_name_column);
}

std::pair<uint32_t, uint32_t> AssemblyMetadata::method_range(uint32_t type_rid) const {
  const auto row = tables_.row(MetadataTable::TypeDef, type_rid);
  if (!row) return {0, 0};
  const auto next = tables_.row(MetadataTable::TypeDef, type_rid + 1);
  return {(*row)[type_methods_column],
          next ? (*next)[type_methods_column] : tables_.row_count(MetadataTable::MethodDef) + 1};
}

std::optional<std::string> AssemblyMetadata::method_name(uint32_t type_rid, uint32_t method_rid) const {
  if (!tables_.is_editable_form()) {
    const auto [first, end] = method_range(type_rid);
    if (method_rid < first || method_rid >= end) return std::nullopt;
  }
  return string_in(MetadataTable::MethodDef, method_rid, method_name_column);
}

std::vector<std::string> AssemblyMetadata::first_method_names(uint32_t type_rid, uint32_t max_count) const {
  std::vector<std::string> names;
  if (tables_.is_editable_form()) return names;
  const auto [first, end] = method_range(type_rid);
  for (uint32_t rid = first; rid < end && rid - first < max_count; ++rid) {
    names.push_back(string_in(MetadataTable::MethodDef, rid, method_name_column).value_or(""));
  }
  return names;
}

uint32_t AssemblyMetadata::find_method(uint32_t type_rid, std::string_view name) const {
  const std::vector<std::string> names = first_method_names(type_rid, 8);
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? 0 : method_range(type_rid).first + (found - names.begin());
}

std::optional<std::string> AssemblyMetadata::string_in(MetadataTable table, uint32_t rid,
                                                       size_t column) const {
  const auto row = tables_.row(table, rid);
  return row ? tables_.string((*row)[column]) : std::nullopt;
}

std::vector<std::string> AssemblyMetadata::parameters(uint32_t owner) const {
  const auto rows = tables_.rows_with(MetadataTable::GenericParam, parameter_owner_column, owner);
  std::vector<std::string> names(rows.size());
  for (const MetadataRow& row : rows) {
    const uint32_t number = row[parameter_number_column];
    if (number < names.size()) names[number] = tables_.string(row[parameter_name_column]).value_or("");
  }
  return names;
}

}  // namespace clrprobe
