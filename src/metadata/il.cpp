#include "metadata/il.h"

namespace clrprobe {
namespace {

// ECMA-335 III.
enum IlCode : uint8_t {
  StoreLocal0 = 0x0a,
  StoreLocal3 = 0x0d,
  StoreLocalShort = 0x13,
  LoadMinusOne = 0x15,
  LoadEight = 0x1e,
  LoadByte = 0x1f,
  LoadInteger = 0x20,
  Duplicate = 0x25,
  CallDirect = 0x28,
  Switch = 0x45,
  CallVirtual = 0x6f,
  NewObject = 0x73,
  StoreField = 0x7d,
  NewArray = 0x8d,
  TwoBytes = 0xfe,
};

// The size of each code's operand, sixteen codes to a line.
constexpr std::string_view operand_sizes =
    "0000000000000011"
    "1111000000000001"
    "4848000444011111"
    "1111111144444444"
    "4444440000000000"
    "0000000000000000"
    "0000000000000004"
    "4444440004044444"
    "4400000000004404"
    "0000000000000000"
    "0004440000000000"
    "0000000000000000"
    "0040004000000000"
    "4000000000000410";
constexpr std::string_view operand_sizes_after_prefix = "00000044022222200010044001004";

size_t operand_size(std::string_view sizes, uint8_t code) {
  return code < sizes.size() ? sizes[code] - '0' : 0;
}

std::vector<uint8_t> code_of(const Region& method) {
  constexpr uint32_t max_code_bytes = 64 << 10;
  constexpr uint8_t tiny_format = 2;
  const uint8_t first = method.read<uint8_t>(0).value_or(0);
  if ((first & 3) == tiny_format) return method.bytes(1, first >> 2);
  const uint32_t size = method.read<uint32_t>(4).value_or(0);
  return method.bytes(12, size <= max_code_bytes ? size : 0);
}

std::string column_text(const MetadataTables& tables, MetadataTable table, uint32_t rid, size_t column) {
  const auto row = tables.row(table, rid);
  return row ? tables.string((*row)[column]).value_or("") : "";
}

// TypeDef and TypeRef both have the name in their second column.
std::string type_name_in(const MetadataTables& tables, bool is_reference, uint32_t rid) {
  return column_text(tables, is_reference ? MetadataTable::TypeRef : MetadataTable::TypeDef, rid, 1);
}

std::string owner_of_method(const MetadataTables& tables, uint32_t rid) {
  constexpr size_t methods_column = 5;
  uint32_t low = 1;
  for (uint32_t high = tables.row_count(MetadataTable::TypeDef); low < high;) {
    const uint32_t middle = low + (high - low + 1) / 2;
    if (tables.row(MetadataTable::TypeDef, middle).value_or(MetadataRow())[methods_column] <= rid) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return type_name_in(tables, false, low);
}

constexpr uint32_t max_signature_bytes = 1024;

std::string owner_of_reference(const MetadataTables& tables, uint32_t parent) {
  constexpr uint32_t by_specification = 4;
  constexpr uint8_t generic_instance = 0x15;
  if (parent % 8 != by_specification)
    return parent % 8 < 2 ? type_name_in(tables, parent % 8 == 1, parent >> 3) : "";
  const auto signature = tables.blob(
      tables.row(MetadataTable::TypeSpec, parent >> 3).value_or(MetadataRow())[0], max_signature_bytes);
  ByteReader reader(signature);
  if (reader.read<uint8_t>() != generic_instance) return "";
  reader.read<uint8_t>();  // Class or struct.
  const uint32_t type = read_compressed_unsigned(reader);
  return type_name_in(tables, type % 4 == 1, type >> 2);
}

uint32_t count_parameters(const MetadataTables& tables, uint32_t signature_index) {
  constexpr uint8_t is_generic = 0x10;
  const auto signature = tables.blob(signature_index, max_signature_bytes);
  ByteReader reader(signature);
  if (reader.read<uint8_t>() & is_generic) read_compressed_unsigned(reader);
  return read_compressed_unsigned(reader);
}

}  // namespace

IlBody read_il(const Region& method) {
  const std::vector<uint8_t> bytes = code_of(method);
  IlBody body;
  bool has_constant = false;  // On top of the stack.
  int32_t constant = 0;
  for (uint64_t next = 0; next < bytes.size();) {
    const auto offset = static_cast<uint32_t>(next);
    const uint8_t code = bytes[next++];
    const uint8_t byte = load<uint8_t>(bytes, next).value_or(0);
    const uint32_t operand = load<uint32_t>(bytes, next).value_or(0);
    next += code == TwoBytes ? 1 + operand_size(operand_sizes_after_prefix, byte)
                             : operand_size(operand_sizes, code);
    if (code == Switch) next += uint64_t{4} * operand;
    if (code == CallDirect || code == CallVirtual || code == NewObject)
      body.calls.push_back({offset, operand});
    if (code == NewArray) body.new_arrays.push_back({offset, operand});
    if (code == StoreField && has_constant) body.constant_stores.push_back({offset, operand, constant});

    if (code >= LoadMinusOne && code <= LoadInteger) {
      has_constant = true;
      constant = code <= LoadEight  ? code - LoadMinusOne - 1
                 : code == LoadByte ? static_cast<int8_t>(byte)
                                    : static_cast<int32_t>(operand);
    } else if (code != Duplicate && code != StoreLocalShort && (code < StoreLocal0 || code > StoreLocal3)) {
      // The compiler keeps a copy of a machine's state in a local.
      has_constant = false;
    }
  }
  return body;
}

bool MemberName::may_reach(const MemberName& method) const {
  if (parameters != method.parameters) return false;
  if (name == method.name) return method.is_virtual || type == method.type;
  return method.is_virtual && method.name.ends_with('.' + name);
}

std::string name_plain_type(const MetadataTables& tables, uint32_t token) {
  const auto table = static_cast<MetadataTable>(token >> 24);
  const bool is_plain = table == MetadataTable::TypeRef || table == MetadataTable::TypeDef;
  return is_plain ? type_name_in(tables, table == MetadataTable::TypeRef, token & 0xffffff) : "";
}

std::optional<MemberName> name_member(const MetadataTables& tables, uint32_t token) {
  constexpr uint32_t virtual_flag = 0x40;
  const auto table = static_cast<MetadataTable>(token >> 24);
  const uint32_t rid = token & 0xffffff;
  const bool is_member = table == MetadataTable::Field || table == MetadataTable::MethodDef ||
                         table == MetadataTable::MemberRef || table == MetadataTable::MethodSpec;
  const auto found = is_member ? tables.row(table, rid) : std::nullopt;
  if (!found) return std::nullopt;
  const MetadataRow& row = *found;
  const auto text = [&](size_t column) { return tables.string(row[column]).value_or(""); };
  if (table == MetadataTable::Field) return MemberName{.name = text(1)};
  if (table == MetadataTable::MemberRef)
    return MemberName{owner_of_reference(tables, row[0]), text(1), count_parameters(tables, row[2])};
  if (table == MetadataTable::MethodDef)
    return MemberName{owner_of_method(tables, rid), text(3), count_parameters(tables, row[4]),
                      (row[2] & virtual_flag) != 0};
  const MetadataTable of_method = row[0] % 2 == 1 ? MetadataTable::MemberRef : MetadataTable::MethodDef;
  return name_member(tables, static_cast<uint32_t>(of_method) << 24 | (row[0] >> 1 & 0xffffff));
}

}  // namespace clrprobe
