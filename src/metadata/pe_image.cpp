#include "metadata/pe_image.h"

#include <cstring>

#include "metadata/metadata_tables.h"

namespace clrprobe {
namespace {

constexpr size_t export_directory = 0;
constexpr size_t debug_directory = 6;
constexpr size_t cli_header_directory = 14;

struct DebugDirectoryEntry {
  uint32_t characteristics, time_stamp, version, type, size, rva, file_offset;
};

struct ExportDirectory {
  uint32_t unused[6];
  uint32_t name_count, addresses, names, ordinals;
};

}  // namespace

std::optional<PeImage> PeImage::open(const Memory& memory, uint64_t base, Form form) {
  constexpr uint16_t dos_signature = 0x5a4d;
  constexpr uint32_t pe_signature = 0x4550;
  constexpr uint16_t pe32_plus = 0x20b;
  constexpr uint16_t max_sections = 96;
  PeImage image;
  image.whole_ = Region(memory, base, UINT32_MAX);
  image.form_ = form;
  if (image.whole_.read<uint16_t>(0) != dos_signature) return std::nullopt;
  const Region header = image.whole_.from(image.whole_.read<uint32_t>(0x3c).value_or(0));
  const uint16_t section_count = header.read<uint16_t>(6).value_or(0);
  if (header.read<uint32_t>(0) != pe_signature || section_count > max_sections) return std::nullopt;

  const Region optional_header = header.from(24);
  const auto directories =
      optional_header.read<decltype(directories_)>(optional_header.read<uint16_t>(0) == pe32_plus ? 112 : 96);
  if (!directories) return std::nullopt;
  image.directories_ = *directories;
  const auto table =
      optional_header.bytes(header.read<uint16_t>(20).value_or(0), section_count * sizeof(Section));
  for (ByteReader reader(table); reader.remaining() >= sizeof(Section);) {
    image.sections_.push_back(reader.read<Section>());
  }
  return image;
}

std::optional<PeImage> PeImage::open_assembly(const Memory& memory, uint64_t base) {
  for (const Form form : {Form::Flat, Form::LaidOut}) {
    auto image = open(memory, base, form);
    if (image && image->metadata().read<uint32_t>(0) == metadata_signature) return image;
  }
  return std::nullopt;
}

Region PeImage::at(uint32_t rva) const {
  for (const Section& section : sections_) {
    const Region bytes = form_ == Form::Flat ? whole_.part(section.file_offset, section.file_size)
                                             : whole_.part(section.rva, section.virtual_size);
    if (rva >= section.rva && rva - section.rva < bytes.size()) return bytes.from(rva - section.rva);
  }
  return {};
}

Region PeImage::cli_directory(uint64_t offset) const {
  constexpr uint32_t cli_header_size = 72;
  const Region header = at(directories_[cli_header_directory]);
  if (header.read<uint32_t>(0) != cli_header_size) return {};
  return at(header.read<Directory>(offset).value_or(Directory()));
}

Region PeImage::metadata() const {
  return cli_directory(8);
}

Region PeImage::ready_to_run_header() const {
  const Region own = cli_directory(0x40);
  return own.empty() ? exported("RTR_HEADER") : own;
}

Region PeImage::exported(std::string_view name) const {
  constexpr uint32_t max_exports = 16;
  const auto exports = at(directories_[export_directory]).read<ExportDirectory>(0);
  for (uint32_t i = 0; exports && i < std::min(exports->name_count, max_exports); ++i) {
    const uint32_t name_rva = at(exports->names).read<uint32_t>(4 * i).value_or(0);
    if (at(name_rva).string(0, name.size() + 1) != name) continue;
    const uint16_t ordinal = at(exports->ordinals).read<uint16_t>(2 * i).value_or(0);
    return at(at(exports->addresses).read<uint32_t>(4 * ordinal).value_or(0));
  }
  return {};
}

// The entries are described in the runtime's docs/design/specs/PE-COFF.md.
std::optional<PdbReference> PeImage::pdb_reference() const {
  constexpr uint32_t code_view = 2;
  constexpr uint32_t embedded_portable_pdb = 17;
  constexpr uint32_t portable_minor_version = 0x504d;
  constexpr size_t max_entries = 32;
  constexpr size_t max_path = 4096;
  using Guid = std::array<uint8_t, 16>;

  std::optional<PdbReference> reference;
  bool is_portable = false;
  Region embedded;
  const auto entries = at(directories_[debug_directory]).bytes(0, max_entries * sizeof(DebugDirectoryEntry));
  for (ByteReader reader(entries); reader.remaining() >= sizeof(DebugDirectoryEntry);) {
    const auto entry = reader.read<DebugDirectoryEntry>();
    const Region data = at(Directory{entry.rva, entry.size});
    if (entry.type == embedded_portable_pdb) embedded = data;
    const auto guid = data.read<Guid>(4);
    if (entry.type != code_view || !guid || is_portable) continue;
    // A ReadyToRun image has a second entry, for its native code. One for a Windows PDB still serves: the
    // PDB keeps its id when it is converted.
    std::string path = data.string(24, max_path).value_or("");
    is_portable = entry.version >> 16 == portable_minor_version;
    if (!is_portable && path.ends_with(".ni.pdb")) continue;
    reference = PdbReference{.path = std::move(path)};
    std::ranges::copy(*guid, reference->id.begin());
    std::memcpy(reference->id.data() + guid->size(), &entry.time_stamp, sizeof entry.time_stamp);
  }
  if (reference) reference->embedded = embedded;
  return reference;
}

}  // namespace clrprobe
