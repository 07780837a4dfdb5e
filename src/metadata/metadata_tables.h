#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include <memory>
#include "base/bytes.h"
#include "metadata/region.h"

namespace clrprobe {

// The tables that we read, by their numbers in ECMA-335 II.22 and the portable PDB format.
enum class MetadataTable : uint8_t {
  Module = 0x00,
  TypeRef = 0x01,
  TypeDef = 0x02,
  Field = 0x04,
  MethodDef = 0x06,
  MemberRef = 0x0a,
  TypeSpec = 0x1b,
  Assembly = 0x20,
  NestedClass = 0x29,
  GenericParam = 0x2a,
  MethodSpec = 0x2b,
  Document = 0x30,
  MethodDebugInformation = 0x31,
};

inline constexpr uint32_t metadata_signature = 0x424a5342;  // "BSJB"
inline constexpr size_t max_metadata_columns = 9;
using MetadataRow = std::array<uint32_t, max_metadata_columns>;

// Tables and strings that lie elsewhere than in a metadata root, and may have grown.
struct EditedTables {
  struct Table {
    uint32_t rows = 0;
    uint64_t offset = 0;  // In `bytes`.
    uint64_t size = 0;
  };

  std::shared_ptr<const Memory> memory;  // What the regions are of.
  Region bytes;
  Region strings;
  std::map<MetadataTable, Table> tables;
};

// The tables and heaps under a metadata root (ECMA-335 II.24). Only the headers are kept: rows and
// strings are read when asked for.
class MetadataTables {
 public:
  static std::optional<MetadataTables> open(const Region& root);
  // Only the given tables remain. Nothing if their sizes fit neither these columns nor the widest.
  std::optional<MetadataTables> with_edits(const EditedTables& edits) const;

  uint32_t row_count(MetadataTable table) const { return shape(table).rows; }
  // Rows count from 1.
  std::optional<MetadataRow> row(MetadataTable table, uint32_t rid) const;
  // The rows with that value in the table's key column.
  std::vector<MetadataRow> rows_with(MetadataTable table, size_t key_column, uint32_t key) const;

  std::optional<std::string> string(uint32_t index) const;
  // GUIDs count from 1.
  Region guid(uint32_t index) const { return guids_.part(16 * (uint64_t{index} - 1), 16); }
  // Empty if it is unreadable or longer than max_size.
  std::vector<uint8_t> blob(uint32_t index, uint32_t max_size) const;

  uint64_t address() const { return address_; }
  // Rows in any order, and lists that go through pointer tables: as Reflection.Emit and some tools write it.
  bool is_editable_form() const { return editable_form_; }
  const Region& string_heap() const { return strings_; }

  const Region& pdb_stream() const { return pdb_; }

 private:
  struct Shape {
    uint64_t offset = 0;
    uint32_t rows = 0;
    bool sorted = false;
    uint8_t row_size = 0;
    std::array<uint8_t, max_metadata_columns> widths{};

    MetadataRow decode(Bytes bytes) const;
  };

  bool read_streams(const Region& root);
  bool read_shapes();
  uint8_t column_width(uint8_t column) const;
  Shape columns_of(size_t table, bool is_widest) const;
  uint32_t first_row_from(MetadataTable table, size_t key_column, uint32_t key) const;
  const Shape& shape(MetadataTable table) const { return shapes_[static_cast<size_t>(table)]; }

  uint64_t address_ = 0;
  bool editable_form_ = false;
  uint8_t heap_flags_ = 0;
  std::shared_ptr<const Memory> edited_memory_;
  Region tables_, strings_, blobs_, guids_, pdb_;
  std::array<Shape, 64> shapes_{};
};

// The compressed integers of ECMA-335 II.23.2.
uint32_t read_compressed_unsigned(ByteReader& reader);
int32_t read_compressed_signed(ByteReader& reader);

}  // namespace clrprobe
