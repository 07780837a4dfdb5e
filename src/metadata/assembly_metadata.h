#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "metadata/metadata_tables.h"

namespace clrprobe {

using MetadataGuid = std::array<uint8_t, 16>;

struct TypeDefinition {
  std::string name_space;
  std::vector<std::string> names;  // As the compiler wrote them: the outermost enclosing type first.
};

// The names in one module's metadata. Types and methods are given by row number (rid).
class AssemblyMetadata {
 public:
  static std::optional<AssemblyMetadata> open(const Region& root);
  // Nothing unless the edited tables are of this very module.
  std::optional<AssemblyMetadata> with_edits(const EditedTables& edits) const;

  const std::string& assembly_name() const { return assembly_name_; }
  const MetadataTables& tables() const { return tables_; }
  // Differs between any two compilations.
  const MetadataGuid& version_id() const { return version_id_; }
  uint64_t version_id_address() const { return version_id_place_.address(); }
  // False once the memory has been unmapped or holds another module.
  bool is_still_there() const { return read_version_id() == version_id_; }

  std::optional<TypeDefinition> type(uint32_t rid) const;
  // 0 if there is none. It reads every row.
  uint32_t find_type(std::string_view name_space, std::string_view name) const;
  // False only where the tables show that it does not.
  bool may_declare_field(uint32_t type_rid, uint32_t field_rid) const;
  std::optional<std::string> field_name(uint32_t rid) const;
  // Where the method's IL lies, which an edit changes.
  std::optional<uint32_t> method_rva(uint32_t rid) const;
  // Empty unless that type declares the method, which catches a misread token.
  std::optional<std::string> method_name(uint32_t type_rid, uint32_t method_rid) const;
  std::vector<std::string> first_method_names(uint32_t type_rid, uint32_t max_count) const;
  // Among the first few that the type declares; 0 if it is not there.
  uint32_t find_method(uint32_t type_rid, std::string_view name) const;
  // "TKey", "TValue". A nested type repeats those of the types around it.
  std::vector<std::string> type_parameters(uint32_t rid) const { return parameters(rid << 1); }
  std::vector<std::string> method_parameters(uint32_t rid) const { return parameters(rid << 1 | 1); }

 private:
  explicit AssemblyMetadata(const MetadataTables& tables) : tables_(tables) {}
  std::optional<MetadataGuid> read_version_id() const { return version_id_place_.read<MetadataGuid>(0); }
  std::pair<uint32_t, uint32_t> method_range(uint32_t type_rid) const;
  std::optional<std::string> string_in(MetadataTable table, uint32_t rid, size_t column) const;
  std::vector<std::string> parameters(uint32_t owner) const;

  MetadataTables tables_;
  std::string assembly_name_;
  Region version_id_place_;
  MetadataGuid version_id_{};
};

}  // namespace clrprobe
