#pragma once

#include <memory>
#include <vector>

#include "kernel/probe.h"
#include "runtime/elf_module.h"

namespace clrprobe {

// Where the process's malloc and its kin begin and end.
struct AllocatorSites {
  struct Site {
    uint64_t address = 0;
    std::vector<Fetch> fetches;  // Of an entry in the order of NativeFetch; of an exit, the result.
  };

  // Throws if there is no such library, or its code is not understood.
  explicit AllocatorSites(const Process& process);

  std::unique_ptr<ElfModule> module;
  std::vector<Site> entries;
  std::vector<Site> exits;
};

}  // namespace clrprobe
