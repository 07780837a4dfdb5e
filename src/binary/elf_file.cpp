#include "binary/elf_file.h"

#include <fmt/format.h>

#include <algorithm>
#include "arch/arch.h"
#include "base/resources.h"

namespace clrprobe {
namespace {

std::string_view string_at(Bytes table, uint64_t offset) {
  constexpr size_t max_length = 1024;
  if (offset >= table.size()) return {};
  const std::string_view rest = as_text(table.subspan(offset)).substr(0, max_length);
  return rest.substr(0, rest.find('\0'));
}

// libelf allocates for every section as it opens a file, so the extended numbering that allows
// billions of them is refused first.
bool has_plain_header(const FileDescriptor& file) {
  Elf64_Ehdr header{};
  return pread(file.get(), &header, sizeof header, 0) == sizeof header &&
         std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
         header.e_ident[EI_DATA] == ELFDATA2LSB && header.e_phnum <= 64 &&
         (header.e_shnum != 0 || header.e_shoff == 0) && header.e_shnum <= 256;
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(FileDescriptor file) {
  if (!has_plain_header(file)) return nullptr;
  elf_version(EV_CURRENT);
  errno = 0;
  Elf* elf = elf_begin(file.get(), ELF_C_READ, nullptr);
  if (!elf) throw_if_exhausted(errno);
  std::unique_ptr<ElfFile> result(new ElfFile(std::move(file), elf));
  if (!elf64_getehdr(elf) || !result->has_sane_size()) return nullptr;
  return result;
}

ElfFile::~ElfFile() {
  elf_end(elf_);
}

// libelf reads and inflates the sections' names by itself.
bool ElfFile::has_sane_size() const {
  constexpr uint64_t max_name_bytes = 16 << 10;
  size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return false;
  const Elf64_Shdr* header = elf64_getshdr(elf_getscn(elf_, names));
  return !header || (header->sh_size <= max_name_bytes && !(header->sh_flags & SHF_COMPRESSED));
}

ElfSection ElfFile::read_section(Elf_Scn* section) const {
  const Elf64_Shdr& header = *elf64_getshdr(section);
  ElfSection result{.address = header.sh_addr, .size = header.sh_size};
  if (header.sh_type == SHT_NOBITS) return result;
  if (!sections_read_.contains(section)) {
    if (!file_ || header.sh_size > max_read_bytes - bytes_read_) return result;
    sections_read_.insert(section);
    bytes_read_ += header.sh_size;
  }
  errno = 0;
  const Elf_Data* data = elf_rawdata(section, nullptr);
  if (!data) throw_if_exhausted(errno);
  if (data && data->d_buf) result.bytes = {static_cast<const uint8_t*>(data->d_buf), data->d_size};
  return result;
}

void ElfFile::read_all_and_close() {
  size_t names = 0;
  if (!file_ || elf_getshdrstrndx(elf_, &names) != 0) return;
  segments();
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section));) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    const char* name = header ? elf_strptr(elf_, names, header->sh_name) : nullptr;
    if (header && !(name && std::string_view(name).starts_with(".debug_"))) read_section(section);
  }
  elf_cntl(elf_, ELF_C_FDDONE);
  file_ = {};
}

bool ElfFile::has_same_content(const FileDescriptor& other) const {
  std::vector<uint8_t> chunk(256 << 10);
  const auto is_at = [&](uint64_t offset, const void* ours, size_t size) {
    for (size_t done = 0, part = 0; done < size; done += part) {
      part = std::min(chunk.size(), size - done);
      if (pread(other.get(), chunk.data(), part, static_cast<off_t>(offset + done)) !=
              static_cast<ssize_t>(part) ||
          std::memcmp(chunk.data(), static_cast<const uint8_t*>(ours) + done, part) != 0)
        return false;
    }
    return true;
  };
  const Elf64_Ehdr& head = *elf64_getehdr(elf_);
  if (!is_at(0, &head, sizeof head) || !is_at(head.e_phoff, segments().data(), segments().size_bytes()))
    return false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section));) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (!header || !is_at(head.e_shoff + elf_ndxscn(section) * sizeof *header, header, sizeof *header))
      return false;
    if (!sections_read_.contains(section)) continue;
    const Bytes bytes = read_section(section).bytes;
    if (bytes.size() != header->sh_size || !is_at(header->sh_offset, bytes.data(), bytes.size()))
      return false;
  }
  return true;
}

uint16_t ElfFile::machine() const {
  return elf64_getehdr(elf_)->e_machine;
}

std::optional<ElfSection> ElfFile::section(std::string_view name) const {
  size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return std::nullopt;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section));) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    const char* found = header ? elf_strptr(elf_, names, header->sh_name) : nullptr;
    if (found && found == name) return read_section(section);
  }
  return std::nullopt;
}

Bytes ElfFile::bytes_at(uint64_t address) const {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section));) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (!header || !(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOBITS) continue;
    const uint64_t offset = address - header->sh_addr;
    if (offset >= header->sh_size) continue;
    const Bytes bytes = read_section(section).bytes;
    return offset < bytes.size() ? bytes.subspan(offset) : Bytes();
  }
  return {};
}

std::span<const Elf64_Phdr> ElfFile::segments() const {
  size_t count = 0;
  const Elf64_Phdr* first = elf64_getphdr(elf_);
  if (!first || elf_getphdrnum(elf_, &count) != 0) return {};
  return {first, count};
}

std::optional<uint64_t> ElfFile::code_file_offset(uint64_t address) const {
  for (const Elf64_Phdr& segment : segments()) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
        address - segment.p_vaddr < segment.p_filesz) {
      return address - segment.p_vaddr + segment.p_offset;
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> ElfFile::code_address(uint64_t file_offset, uint64_t page_bytes) const {
  // A mapping starts at the page that holds the segment's first byte.
  const uint64_t page_mask = page_bytes - 1;
  for (const Elf64_Phdr& segment : segments()) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
        file_offset >= (segment.p_offset & ~page_mask) && file_offset < segment.p_offset + segment.p_filesz) {
      return file_offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return std::nullopt;
}

std::vector<ElfSymbol> ElfFile::symbols_of(std::string_view table) const {
  const Bytes names = section(table == ".dynsym" ? ".dynstr" : ".strtab").value_or(ElfSection()).bytes;
  std::vector<ElfSymbol> symbols;
  for (ByteReader reader(section(table).value_or(ElfSection()).bytes);
       reader.remaining() > 0 && symbols.size() < max_entries;) {
    const auto symbol = reader.read<Elf64_Sym>();
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name == 0) continue;
    symbols.push_back({string_at(names, symbol.st_name), symbol.st_value, symbol.st_size,
                       static_cast<uint8_t>(ELF64_ST_TYPE(symbol.st_info))});
  }
  return symbols;
}

const std::vector<ElfRelocation>& ElfFile::relocations() const {
  if (relocations_) return *relocations_;
  std::vector<ElfRelocation> all;
  const auto bytes_of = [this](std::string_view name) { return section(name).value_or(ElfSection()).bytes; };
  const Bytes symbols = bytes_of(".dynsym");
  const Bytes names = bytes_of(".dynstr");
  for (const char* table : {".rela.dyn", ".rela.plt"}) {
    for (ByteReader reader(bytes_of(table));
         reader.remaining() >= sizeof(Elf64_Rela) && all.size() < max_entries;) {
      const auto entry = reader.read<Elf64_Rela>();
      const auto symbol = load<Elf64_Sym>(symbols, ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
      all.push_back({entry.r_offset, static_cast<uint32_t>(ELF64_R_TYPE(entry.r_info)), entry.r_addend,
                     symbol ? string_at(names, symbol->st_name) : std::string_view()});
    }
  }

  // An even entry is an address; an odd one is a bitmap of the 63 words that follow.
  uint64_t next = 0;
  size_t attempts = all.size();
  const auto add_packed = [&](uint64_t address) {
    ++attempts;
    if (const auto addend = load<int64_t>(bytes_at(address), 0))
      all.push_back({address, arch::relative_relocation, *addend});
  };

  for (ByteReader reader(bytes_of(".relr.dyn")); reader.remaining() >= 8 && attempts < max_entries;) {
    const auto entry = reader.read<uint64_t>();
    if (entry % 2 == 0) {
      add_packed(entry);
      next = entry + 8;
      continue;
    }
    for (int bit = 1; bit < 64; ++bit, next += 8) {
      if (entry >> bit & 1) add_packed(next);
    }
  }
  std::ranges::sort(all, {}, &ElfRelocation::address);
  return relocations_.emplace(std::move(all));
}

const ElfRelocation* ElfFile::relocation_at(uint64_t address) const {
  const auto& all = relocations();
  const auto it = std::ranges::lower_bound(all, address, {}, &ElfRelocation::address);
  return it != all.end() && it->address == address ? &*it : nullptr;
}

std::string ElfFile::build_id() const {
  constexpr uint32_t max_id_bytes = 64;
  ByteReader note(section(".note.gnu.build-id").value_or(ElfSection()).bytes);
  const auto header = note.read<Elf64_Nhdr>();
  note.take(sizeof ELF_NOTE_GNU);
  if (header.n_type != NT_GNU_BUILD_ID || header.n_descsz > max_id_bytes) return {};
  return fmt::format("{:02x}", fmt::join(note.take(header.n_descsz), ""));
}

}  // namespace clrprobe
