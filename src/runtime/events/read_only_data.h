#pragma once

#include <vector>

#include "binary/elf_file.h"

namespace clrprobe {

// The first few addresses in .rodata that hold these bytes.
inline std::vector<uint64_t> find_read_only(const ElfFile& file, Bytes pattern) {
  constexpr size_t max_matches = 16;
  const ElfSection data = file.section(".rodata").value_or(ElfSection());
  std::vector<uint64_t> addresses;
  for (size_t at = as_text(data.bytes).find(as_text(pattern));
       at != std::string_view::npos && addresses.size() < max_matches;
       at = as_text(data.bytes).find(as_text(pattern), at + 1)) {
    addresses.push_back(data.address + at);
  }
  return addresses;
}

}  // namespace clrprobe
