#include "metadata/portable_pdb.h"

#include <zlib.h>

namespace clrprobe {

std::optional<PortablePdb> PortablePdb::open(std::unique_ptr<Memory> content, uint64_t size) {
  const auto tables = MetadataTables::open(Region(*content, 0, size));
  const auto id = tables ? tables->pdb_stream().read<PdbId>(0) : std::nullopt;
  if (!id) return std::nullopt;
  PortablePdb pdb;
  pdb.content_ = std::move(content);
  pdb.size_ = size;
  pdb.tables_ = *tables;
  pdb.id_ = *id;
  return pdb;
}

std::optional<PortablePdb> PortablePdb::open_embedded(const Region& entry) {
  constexpr uint32_t signature = 0x4244504d;  // "MPDB"
  const uint32_t size = entry.read<uint32_t>(4).value_or(0);
  if (entry.read<uint32_t>(0) != signature || size > max_embedded_bytes) return std::nullopt;
  std::vector<uint8_t> deflated = entry.bytes(8, max_embedded_bytes);
  std::vector<uint8_t> content(size);
  z_stream stream{.next_in = deflated.data(),
                  .avail_in = static_cast<uInt>(deflated.size()),
                  .next_out = content.data(),
                  .avail_out = size};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const int status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status != Z_STREAM_END) return std::nullopt;
  return open(std::make_unique<BufferMemory>(std::move(content)), size);
}

std::optional<SourceLine> PortablePdb::line_at(uint32_t method_rid, uint32_t il_offset) const {
  constexpr uint32_t max_sequence_point_bytes = 1 << 20;
  const auto row = tables_.row(MetadataTable::MethodDebugInformation, method_rid);
  if (!row) return std::nullopt;
  const std::vector<uint8_t> points = tables_.blob((*row)[1], max_sequence_point_bytes);
  ByteReader reader(points);
  read_compressed_unsigned(reader);  // The signature of the locals.
  uint32_t document = (*row)[0] != 0 ? (*row)[0] : read_compressed_unsigned(reader);

  uint64_t offset = 0;
  std::optional<uint32_t> line;
  uint32_t document_of_line = 0;
  for (bool first = true; reader.remaining() > 0; first = false) {
    const uint32_t step = read_compressed_unsigned(reader);
    if (step == 0 && !first) {
      document = read_compressed_unsigned(reader);
      continue;
    }
    offset += step;
    if (offset > il_offset) break;
    const uint32_t height = read_compressed_unsigned(reader);
    const uint32_t width = read_compressed_unsigned(reader);
    const bool hidden = height == 0 && width == 0;
    if (hidden) continue;
    line = line ? *line + read_compressed_signed(reader) : read_compressed_unsigned(reader);
    read_compressed_unsigned(reader);  // The column.
    document_of_line = document;
  }
  if (!reader.ok() || line.value_or(0) == 0) return std::nullopt;
  std::string file = document_name(document_of_line);
  if (file.empty()) return std::nullopt;
  return SourceLine{std::move(file), *line};
}

// A name is a separator and a list of parts. Paths from Windows get forward slashes too.
std::string PortablePdb::document_name(uint32_t rid) const {
  constexpr uint32_t max_path = 4096;
  const auto row = tables_.row(MetadataTable::Document, rid);
  if (!row) return {};
  const std::vector<uint8_t> parts = tables_.blob((*row)[0], max_path);
  ByteReader reader(parts);
  const auto separator = reader.read<char>();
  std::string name;
  for (bool first = true; reader.remaining() > 0 && name.size() < max_path; first = false) {
    if (separator != 0 && !first) name += separator == '\\' ? '/' : separator;
    name += as_text(tables_.blob(read_compressed_unsigned(reader), max_path));
  }
  return name;
}

}  // namespace clrprobe
