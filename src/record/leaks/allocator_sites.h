#pragma once

#include <memory>
#include <vector>

#include "kernel/probe.h"
#include "runtime/elf_module.h"

namespace clrprobe {

// Where the process's malloc and its kin begin and end.
struct AllocatorSites {
  // Throws if there is no such library, or its code is not understood.
  explicit AllocatorSites(const Process& process);

  std::unique_ptr<ElfModule> module;
  std::vector<FetchSite> entries;  // With fetches in the order of NativeFetch.
  std::vector<FetchSite> exits;    // These fetch the result.
};

}  // namespace clrprobe
