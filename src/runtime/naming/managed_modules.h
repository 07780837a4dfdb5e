#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>

#include "base/quota.h"
#include "metadata/assembly_metadata.h"
#include "metadata/pe_image.h"
#include "runtime/naming/runtime_memory.h"

namespace clrprobe {

// From the runtime's Module to its metadata, which the runtime always keeps in memory: so names need no
// file, and work for bundled, deleted, in-memory and emitted assemblies alike.
class ManagedModules {
 public:
  explicit ManagedModules(const RuntimeMemory& runtime);

  // Learns from the core library, whose name is known, where a Module points at its name.
  void calibrate(uint64_t core_library);
  // Null if there is none.
  std::shared_ptr<const AssemblyMetadata> metadata_of(uint64_t module);
  // With what has been added or changed since it was loaded. Null unless it is in the writable form.
  std::shared_ptr<const AssemblyMetadata> edited_metadata_of(uint64_t module);
  // The PE file around the metadata. It may take a scan of megabytes.
  std::optional<PeImage> image_around(const AssemblyMetadata& metadata) const;

 private:
  struct Known {
    uint64_t identity;
    std::shared_ptr<const AssemblyMetadata> metadata;
  };

  std::optional<AssemblyMetadata> by_importer(uint64_t module) const;
  std::optional<AssemblyMetadata> by_image_base(uint64_t module) const;
  std::optional<AssemblyMetadata> by_name(uint64_t module);
  std::optional<AssemblyMetadata> emitted(uint64_t module, uint32_t offset) const;
  std::optional<AssemblyMetadata> search_emitted(uint64_t module);

  const RuntimeMemory& runtime_;
  uint32_t name_offset_;
  uint32_t emitted_offset_;
  Quota emitted_searches_{32, 60 * ns_per_second};
  Quota failed_scans_{64, 600 * ns_per_second};
  std::unordered_map<uint64_t, Known> known_;
};

}  // namespace clrprobe
