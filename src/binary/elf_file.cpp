#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>

#include <algorithm>

namespace clrprobe {
namespace {

constexpr uint64_t max_section_bytes = uint64_t{256} << 20;

std::string_view string_at(Bytes table, uint64_t offset) {
  if (offset >= table.size()) return {};
  const std::string_view rest = as_text(table.subspan(offset));
  return rest.substr(0, rest.find('\0'));
}

ElfSection read_section(Elf_Scn* section, const Elf64_Shdr& header) {
  ElfSection result{.address = header.sh_addr, .size = header.sh_size};
  if (header.sh_type == SHT_NOBITS || header.sh_size > max_section_bytes) return result;
  const Elf_Data* data = elf_rawdata(section, nullptr);
  if (data && data->d_buf) result.bytes = {static_cast<const uint8_t*>(data->d_buf), data->d_size};
  return result;
}

// libelf allocates for every section as it opens a file, so the extended numbering that allows
// billions of them is refused first.
bool has_plain_header(const FileDescriptor& file) {
  Elf64_Ehdr header{};
  return pread(file.get(), &header, sizeof header, 0) == sizeof header &&
         std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
         header.e_ident[EI_DATA] == ELFDATA2LSB && header.e_phnum != PN_XNUM &&
         (header.e_shnum != 0 || header.e_shoff == 0) && header.e_shnum <= 1024;
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(FileDescriptor file) {
  if (!has_plain_header(file)) return nullptr;
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file.get(), ELF_C_READ, nullptr);
  std::unique_ptr<ElfFile> result(new ElfFile(std::move(file), elf));
  if (!elf64_getehdr(elf) || !result->has_sane_size()) return nullptr;
  return result;
}

ElfFile::~ElfFile() {
  elf_end(elf_);
}

// Covers the sections that libelf and libdw read by themselves.
bool ElfFile::has_sane_size() const {
  uint64_t total = 0;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section));) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (!header) return false;
    const bool is_debug_data = header->sh_type == SHT_PROGBITS && !(header->sh_flags & SHF_ALLOC);
    if (header->sh_type == SHT_NOBITS || is_debug_data) continue;
    if (header->sh_size > max_section_bytes) return false;
    total += header->sh_size;
  }
  return total <= 2 * max_section_bytes;
}

uint16_t ElfFile::machine() const {
  return elf64_getehdr(elf_)->e_machine;
}

std::optional<ElfSection> ElfFile::section(std::string_view name) const {
  size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return std::nullopt;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section));) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    const char* found = elf_strptr(elf_, names, header->sh_name);
    if (found && found == name) return read_section(section, *header);
  }
  return std::nullopt;
}

Bytes ElfFile::bytes_at(uint64_t address) const {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section));) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (!(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOBITS) continue;
    const uint64_t offset = address - header->sh_addr;
    if (offset >= header->sh_size) continue;
    const Bytes bytes = read_section(section, *header).bytes;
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

std::optional<uint64_t> ElfFile::code_address(uint64_t file_offset) const {
  // A mapping starts at the page that holds the segment's first byte.
  constexpr uint64_t page_mask = 0xfff;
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
  for (ByteReader reader(section(table).value_or(ElfSection()).bytes); reader.remaining() > 0;) {
    const auto symbol = reader.read<Elf64_Sym>();
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name == 0) continue;
    symbols.push_back({string_at(names, symbol.st_name), symbol.st_value, symbol.st_size,
                       static_cast<uint8_t>(ELF64_ST_TYPE(symbol.st_info))});
  }
  return symbols;
}

const std::vector<ElfRelocation>& ElfFile::relocations() const {
  if (relocations_) return *relocations_;
  std::vector<ElfRelocation>& all = relocations_.emplace();
  const auto bytes_of = [this](std::string_view name) { return section(name).value_or(ElfSection()).bytes; };
  const Bytes symbols = bytes_of(".dynsym");
  const Bytes names = bytes_of(".dynstr");
  for (const char* table : {".rela.dyn", ".rela.plt"}) {
    for (ByteReader reader(bytes_of(table)); reader.remaining() >= sizeof(Elf64_Rela);) {
      const auto entry = reader.read<Elf64_Rela>();
      const auto symbol = load<Elf64_Sym>(symbols, ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
      all.push_back({entry.r_offset, static_cast<uint32_t>(ELF64_R_TYPE(entry.r_info)), entry.r_addend,
                     symbol ? string_at(names, symbol->st_name) : std::string_view()});
    }
  }

  // An even entry is an address; an odd one is a bitmap of the 63 words that follow.
  uint64_t next = 0;
  const auto add_packed = [&](uint64_t address) {
    if (const auto addend = load<int64_t>(bytes_at(address), 0))
      all.push_back({address, R_X86_64_RELATIVE, *addend});
  };
  constexpr size_t max_relocations = 2'000'000;
  for (ByteReader reader(bytes_of(".relr.dyn")); reader.remaining() >= 8 && all.size() < max_relocations;) {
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
  return all;
}

const ElfRelocation* ElfFile::relocation_at(uint64_t address) const {
  const auto& all = relocations();
  const auto it = std::ranges::lower_bound(all, address, {}, &ElfRelocation::address);
  return it != all.end() && it->address == address ? &*it : nullptr;
}

std::string ElfFile::build_id() const {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id);
  if (size <= 0) return {};
  return fmt::format("{:02x}", fmt::join(Bytes(static_cast<const uint8_t*>(id), size), ""));
}

}  // namespace clrprobe
