#include "metadata/metadata_tables.h"

#include <algorithm>
#include <bit>

namespace clrprobe {
namespace {

// A column is an index into the table of its own number, or one of these.
// clang-format off
enum Column : uint8_t {
  Module, TypeRef, TypeDef, FieldPtr, Field, MethodPtr, MethodDef, ParamPtr, Param, InterfaceImpl, MemberRef,
  DeclSecurity = 0x0e, StandAloneSig = 0x11, Event = 0x14, Property = 0x17, ModuleRef = 0x1a, TypeSpec,
  Assembly = 0x20, AssemblyRef = 0x23, File = 0x26, ExportedType, ManifestResource, GenericParam = 0x2a,
  MethodSpec, GenericParamConstraint, Document = 0x30,

  TypeDefOrRef = 0x40, HasConstant, HasCustomAttribute, HasFieldMarshal, HasDeclSecurity, MemberRefParent,
  HasSemantics, MethodDefOrRef, MemberForwarded, Implementation, CustomAttributeType, ResolutionScope,
  TypeOrMethodDef,

  U16 = 0x60, U32, String, Guid, Blob,
};

struct CodedIndex {
  unsigned tag_bits;
  std::vector<Column> tables;
};

// ECMA-335 II.24.2.6, in the order of Column.
const CodedIndex& coded_index(uint8_t column) {
  static const std::vector<CodedIndex> indexes = {
      {2, {TypeDef, TypeRef, TypeSpec}},
      {2, {Field, Param, Property}},
      {5, {MethodDef, Field, TypeRef, TypeDef, Param, InterfaceImpl, MemberRef, Module, DeclSecurity,
           Property, Event, StandAloneSig, ModuleRef, TypeSpec, Assembly, AssemblyRef, File, ExportedType,
           ManifestResource, GenericParam, GenericParamConstraint, MethodSpec}},
      {1, {Field, Param}},
      {2, {TypeDef, MethodDef, Assembly}},
      {3, {TypeDef, TypeRef, ModuleRef, MethodDef, TypeSpec}},
      {1, {Event, Property}},
      {1, {MethodDef, MemberRef}},
      {1, {Field, MethodDef}},
      {2, {File, AssemblyRef, ExportedType}},
      {3, {MethodDef, MemberRef}},
      {2, {Module, ModuleRef, AssemblyRef, TypeRef}},
      {1, {TypeDef, MethodDef}},
  };
  return indexes[column - TypeDefOrRef];
}

// Tables lie end to end, so reaching one takes the row size of all before it.
const std::vector<std::vector<Column>>& table_schemas() {
  static const std::vector<std::vector<Column>> schemas = {
      /* 00 Module */ {U16, String, Guid, Guid, Guid},
      /* 01 TypeRef */ {ResolutionScope, String, String},
      /* 02 TypeDef */ {U32, String, String, TypeDefOrRef, Field, MethodDef},
      /* 03 FieldPtr */ {Field},
      /* 04 Field */ {U16, String, Blob},
      /* 05 MethodPtr */ {MethodDef},
      /* 06 MethodDef */ {U32, U16, U16, String, Blob, Param},
      /* 07 ParamPtr */ {Param},
      /* 08 Param */ {U16, U16, String},
      /* 09 InterfaceImpl */ {TypeDef, TypeDefOrRef},
      /* 0a MemberRef */ {MemberRefParent, String, Blob},
      /* 0b Constant */ {U16, HasConstant, Blob},
      /* 0c CustomAttribute */ {HasCustomAttribute, CustomAttributeType, Blob},
      /* 0d FieldMarshal */ {HasFieldMarshal, Blob},
      /* 0e DeclSecurity */ {U16, HasDeclSecurity, Blob},
      /* 0f ClassLayout */ {U16, U32, TypeDef},
      /* 10 FieldLayout */ {U32, Field},
      /* 11 StandAloneSig */ {Blob},
      /* 12 EventMap */ {TypeDef, Event},
      /* 13 EventPtr */ {Event},
      /* 14 Event */ {U16, String, TypeDefOrRef},
      /* 15 PropertyMap */ {TypeDef, Property},
      /* 16 PropertyPtr */ {Property},
      /* 17 Property */ {U16, String, Blob},
      /* 18 MethodSemantics */ {U16, MethodDef, HasSemantics},
      /* 19 MethodImpl */ {TypeDef, MethodDefOrRef, MethodDefOrRef},
      /* 1a ModuleRef */ {String},
      /* 1b TypeSpec */ {Blob},
      /* 1c ImplMap */ {U16, MemberForwarded, String, ModuleRef},
      /* 1d FieldRVA */ {U32, Field},
      /* 1e EncLog */ {U32, U32},
      /* 1f EncMap */ {U32},
      /* 20 Assembly */ {U32, U16, U16, U16, U16, U32, Blob, String, String},
      /* 21 AssemblyProcessor */ {U32},
      /* 22 AssemblyOS */ {U32, U32, U32},
      /* 23 AssemblyRef */ {U16, U16, U16, U16, U32, Blob, String, String, Blob},
      /* 24 AssemblyRefProcessor */ {U32, AssemblyRef},
      /* 25 AssemblyRefOS */ {U32, U32, U32, AssemblyRef},
      /* 26 File */ {U32, String, Blob},
      /* 27 ExportedType */ {U32, U32, String, String, Implementation},
      /* 28 ManifestResource */ {U32, U32, String, Implementation},
      /* 29 NestedClass */ {TypeDef, TypeDef},
      /* 2a GenericParam */ {U16, U16, TypeOrMethodDef, String},
      /* 2b MethodSpec */ {MethodDefOrRef, Blob},
      /* 2c GenericParamConstraint */ {GenericParam, TypeDefOrRef},
      /* 2d to 2f are unused */ {}, {}, {},
      /* 30 Document */ {Blob, Guid, Blob, Guid},
      /* 31 MethodDebugInformation */ {Document, Blob},
  };
  return schemas;
}
// clang-format on

// The runtime's own limit on a name (MAX_CLASS_NAME).
constexpr size_t max_metadata_name_bytes = 1024;

}  // namespace

std::optional<MetadataTables> MetadataTables::open(const Region& root) {
  MetadataTables tables;
  tables.address_ = root.address();
  if (!tables.read_streams(root) || !tables.read_shapes()) return std::nullopt;
  return tables;
}

bool MetadataTables::read_streams(const Region& root) {
  constexpr size_t max_header_bytes = 1024;
  const std::vector<uint8_t> header = root.bytes(0, max_header_bytes);
  ByteReader reader(header);
  if (reader.read<uint32_t>() != metadata_signature) return false;
  reader.take(8);
  reader.take(reader.read<uint32_t>());  // The version text.
  reader.take(2);
  for (auto left = reader.read<uint16_t>(); left > 0 && reader.ok(); --left) {
    const auto offset = reader.read<uint32_t>();
    const Region stream = root.part(offset, reader.read<uint32_t>());
    std::string name;
    while (reader.ok() && name.find('\0') == std::string::npos) name += as_text(reader.take(4));
    name = name.substr(0, name.find('\0'));
    if (name == "#~" || name == "#-") {
      tables_ = stream;
      editable_form_ = name == "#-";
    }
    if (name == "#Strings") strings_ = stream;
    if (name == "#Blob") blobs_ = stream;
    if (name == "#GUID") guids_ = stream;
    if (name == "#Pdb") pdb_ = stream;
  }
  return reader.ok();
}

bool MetadataTables::read_shapes() {
  constexpr uint8_t has_extra_word = 0x40;
  const std::vector<uint8_t> header = tables_.bytes(0, 28 + 4 * shapes_.size());
  ByteReader reader(header);
  reader.take(6);
  heap_flags_ = reader.read<uint8_t>();
  reader.take(1);
  const auto present = reader.read<uint64_t>();
  const auto sorted = reader.read<uint64_t>();
  for (size_t table = 0; table < shapes_.size(); ++table) {
    if ((present >> table) & 1) shapes_[table].rows = reader.read<uint32_t>();
    shapes_[table].sorted = !editable_form_ && ((sorted >> table) & 1) != 0;
  }
  if (heap_flags_ & has_extra_word) reader.take(4);

  uint64_t offset = reader.position();
  const auto& schemas = table_schemas();
  for (size_t table = 0; table < schemas.size(); ++table) {
    Shape& next = shapes_[table];
    if (next.rows == 0) continue;
    if (schemas[table].empty()) return false;
    next.offset = offset;
    const Shape columns = columns_of(table, false);
    next.widths = columns.widths;
    next.row_size = columns.row_size;
    offset += uint64_t{next.rows} * next.row_size;
  }
  return reader.ok() && offset <= tables_.size();
}

MetadataTables::Shape MetadataTables::columns_of(size_t table, bool is_widest) const {
  Shape columns;
  const std::vector<Column>& schema = table_schemas()[table];
  for (size_t i = 0; i < schema.size(); ++i) {
    columns.widths[i] = is_widest && schema[i] != U16 ? 4 : column_width(schema[i]);
    columns.row_size += columns.widths[i];
  }
  return columns;
}

std::optional<MetadataTables> MetadataTables::with_edits(const EditedTables& edits) const {
  MetadataTables edited = *this;
  edited.editable_form_ = true;
  edited.edited_memory_ = edits.memory;
  edited.tables_ = edits.bytes;
  edited.strings_ = edits.strings;
  edited.shapes_ = {};
  for (const auto& [table, place] : edits.tables) {
    const auto index = static_cast<size_t>(table);
    Shape& next = edited.shapes_[index] = columns_of(index, false);
    if (uint64_t{next.row_size} * place.rows != place.size) next = columns_of(index, true);
    if (uint64_t{next.row_size} * place.rows != place.size) return std::nullopt;
    next.rows = place.rows;
    next.offset = place.offset;
  }
  return edited;
}

uint8_t MetadataTables::column_width(uint8_t column) const {
  const auto width = [](bool wide) -> uint8_t { return wide ? 4 : 2; };
  if (column >= String) return width((heap_flags_ >> (column - String)) & 1);
  if (column >= U16) return width(column == U32);
  if (column < TypeDefOrRef) return width(shapes_[column].rows > UINT16_MAX);
  const CodedIndex& index = coded_index(column);
  return width(std::ranges::any_of(
      index.tables, [&](Column table) { return shapes_[table].rows >> (16 - index.tag_bits) != 0; }));
}

MetadataRow MetadataTables::Shape::decode(Bytes bytes) const {
  ByteReader reader(bytes);
  MetadataRow cells{};
  for (size_t column = 0; column < cells.size() && widths[column] != 0; ++column) {
    cells[column] = widths[column] == 4 ? reader.read<uint32_t>() : reader.read<uint16_t>();
  }
  return cells;
}

std::optional<MetadataRow> MetadataTables::row(MetadataTable table, uint32_t rid) const {
  const Shape& layout = shape(table);
  if (rid == 0 || rid > layout.rows) return std::nullopt;
  const auto bytes = tables_.bytes(layout.offset + uint64_t{rid - 1} * layout.row_size, layout.row_size);
  if (bytes.size() != layout.row_size) return std::nullopt;
  return layout.decode(bytes);
}

uint32_t MetadataTables::first_row_from(MetadataTable table, size_t key_column, uint32_t key) const {
  uint32_t low = 0;
  for (uint32_t high = row_count(table); low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (row(table, middle + 1).value_or(MetadataRow{})[key_column] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

std::vector<MetadataRow> MetadataTables::rows_with(MetadataTable table, size_t key_column,
                                                   uint32_t key) const {
  constexpr uint32_t max_matches = 64;
  constexpr uint32_t max_unsorted_rows = 1 << 16;
  const Shape& layout = shape(table);
  if (layout.rows == 0) return {};
  const uint32_t first = layout.sorted ? first_row_from(table, key_column, key) : 0;
  const uint32_t count = std::min(layout.rows - first, layout.sorted ? max_matches : max_unsorted_rows);
  const auto bytes =
      tables_.bytes(layout.offset + uint64_t{first} * layout.row_size, uint64_t{count} * layout.row_size);
  std::vector<MetadataRow> matches;
  for (ByteReader reader(bytes); reader.remaining() >= layout.row_size && matches.size() < max_matches;) {
    const MetadataRow cells = layout.decode(reader.take(layout.row_size));
    if (cells[key_column] == key) matches.push_back(cells);
    if (cells[key_column] > key && layout.sorted) break;
  }
  return matches;
}

std::optional<std::string> MetadataTables::string(uint32_t index) const {
  return strings_.string(index, max_metadata_name_bytes);
}

std::vector<uint8_t> MetadataTables::blob(uint32_t index, uint32_t max_size) const {
  const std::vector<uint8_t> prefix = blobs_.bytes(index, 4);
  ByteReader reader(prefix);
  const uint32_t size = read_compressed_unsigned(reader);
  if (!reader.ok() || size > max_size) return {};
  std::vector<uint8_t> bytes = blobs_.bytes(index + reader.position(), size);
  if (bytes.size() != size) bytes.clear();
  return bytes;
}

uint32_t read_compressed_unsigned(ByteReader& reader) {
  const auto first = reader.read<uint8_t>();
  const int prefix_bits = std::countl_one(first);
  if (prefix_bits > 2) {
    reader.fail();
    return 0;
  }
  uint32_t value = first & (0x7f >> prefix_bits);
  for (const uint8_t byte : reader.take(prefix_bits == 2 ? 3 : prefix_bits)) value = value << 8 | byte;
  return value;
}

int32_t read_compressed_signed(ByteReader& reader) {
  const size_t start = reader.position();
  const uint32_t rotated = read_compressed_unsigned(reader);
  const size_t size = reader.position() - start;
  const int32_t sign_weight = size == 1 ? 1 << 6 : size == 2 ? 1 << 13 : 1 << 28;
  return static_cast<int32_t>(rotated >> 1) - (rotated & 1 ? sign_weight : 0);
}

}  // namespace clrprobe
