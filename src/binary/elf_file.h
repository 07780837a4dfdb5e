#pragma once

#include <libelf.h>

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/file_descriptor.h"

namespace clrprobe {

// Addresses in this folder are the file's own virtual addresses, before any load bias.

struct ElfSection {
  uint64_t address = 0;
  uint64_t size = 0;
  Bytes bytes;  // Empty for .bss.

  bool contains(uint64_t at) const { return at - address < size; }
};

struct ElfSymbol {
  std::string_view name;
  uint64_t address = 0;
  uint64_t size = 0;
  uint8_t type = 0;  // STT_*
};

struct ElfRelocation {
  uint64_t address = 0;
  uint32_t type = 0;
  int64_t addend = 0;
  std::string_view symbol;
};

// A 64-bit ELF file. Sections are copied in on first use and never mapped: the target could shorten a
// mapped file under us. Views stay valid as long as the object.
class ElfFile {
 public:
  // A section that would take the total past this reads as empty.
  static constexpr uint64_t max_read_bytes = uint64_t{128} << 20;
  // Of each table of symbols, and of all relocations. The rest is left out.
  static constexpr size_t max_entries = 500'000;

  // Null if it is not such a file, or has more sections or segments than any real library.
  static std::unique_ptr<ElfFile> open(FileDescriptor file);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  const FileDescriptor& file() const { return file_; }
  uint16_t machine() const;
  uint64_t bytes_read() const { return bytes_read_; }

  std::optional<ElfSection> section(std::string_view name) const;
  // From the address to the end of its section.
  Bytes bytes_at(uint64_t address) const;
  // The offset in the file of an address in an executable segment: what a uprobe takes.
  std::optional<uint64_t> code_file_offset(uint64_t address) const;
  // The inverse.
  std::optional<uint64_t> code_address(uint64_t file_offset, uint64_t page_bytes = getpagesize()) const;

  // Defined symbols of .dynsym.
  std::vector<ElfSymbol> exported_symbols() const { return symbols_of(".dynsym"); }
  // Defined symbols of .symtab.
  std::vector<ElfSymbol> internal_symbols() const { return symbols_of(".symtab"); }
  // Those of .rela.dyn and .rela.plt, with .relr.dyn unpacked into relative ones; by address.
  const std::vector<ElfRelocation>& relocations() const;
  const ElfRelocation* relocation_at(uint64_t address) const;
  // In hexadecimal; empty if there is none.
  std::string build_id() const;

  // Afterwards the file's owner can change nothing that this gives, and its mount is not held. Debugging
  // information is left out.
  void read_all_and_close();
  // After read_all_and_close(): whether the other file would give the same answer to every question.
  bool has_same_content(const FileDescriptor& other) const;

 private:
  ElfFile(FileDescriptor file, Elf* elf) : file_(std::move(file)), elf_(elf) {}
  bool has_sane_size() const;
  ElfSection read_section(Elf_Scn* section) const;
  std::vector<ElfSymbol> symbols_of(std::string_view table) const;
  std::span<const Elf64_Phdr> segments() const;

  FileDescriptor file_;
  Elf* elf_;
  mutable std::set<Elf_Scn*> sections_read_;
  mutable uint64_t bytes_read_ = 0;
  mutable std::optional<std::vector<ElfRelocation>> relocations_;
};

}  // namespace clrprobe
