#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/quota.h"
#include "metadata/portable_pdb.h"
#include "process/process.h"
#include "runtime/naming/managed_modules.h"

namespace clrprobe {

// Finds each assembly's portable PDB, by its id.
class SourceLines {
 public:
  // Where the target loaded an assembly from; asked for once per assembly.
  using AssemblyPath = std::function<std::string()>;

  // Throws if one of the paths, each a folder or a PDB in our own file system, does not exist.
  SourceLines(const Process& process, const ManagedModules& modules, std::vector<std::string> pdb_paths);

  struct Found {
    std::optional<PortablePdb> pdb;
    std::string why_not;  // Empty if the assembly was built without one.
  };

  // Valid until the next call.
  const Found& pdb_of(const AssemblyMetadata& assembly, const AssemblyPath& assembly_path);

 private:
  Found find_pdb(const AssemblyMetadata& assembly, const AssemblyPath& assembly_path);

  const Process& process_;
  const ManagedModules& modules_;
  std::vector<std::string> pdb_paths_;
  std::map<MetadataGuid, Found> pdbs_;
  uint64_t inflated_bytes_ = 0;
  Quota fresh_starts_{1, 60 * ns_per_second};
};

}  // namespace clrprobe
