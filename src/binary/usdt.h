#pragma once

#include <vector>

#include "binary/elf_file.h"

namespace clrprobe {

struct UsdtProbe {
  std::string_view name;
  uint64_t address = 0;
  bool has_semaphore = false;  // The code skips the probe until a tracer counts that variable up.
};

// The statically defined probes of .note.stapsdt.
std::vector<UsdtProbe> read_usdt_probes(const ElfFile& file);

}  // namespace clrprobe
