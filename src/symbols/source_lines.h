#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/quota.h"
#include "metadata/portable_pdb.h"
#include "process/process.h"
#include "runtime/naming/managed_modules.h"

namespace clrprobe {

// Finds each assembly's portable PDB, by its id, and looks lines up in it.
class SourceLines {
 public:
  // Where the target loaded an assembly from; asked for once per assembly.
  using AssemblyPath = std::function<std::string()>;

  // Throws if one of the paths, each a folder or a PDB in our own file system, does not exist.
  SourceLines(const Process& process, const ManagedModules& modules, std::vector<std::string> pdb_paths);

  std::optional<SourceLine> line_at(const AssemblyMetadata& assembly, const AssemblyPath& assembly_path,
                                    uint32_t method_rid, uint32_t il_offset);
  const std::set<std::string>& warnings() const { return warnings_; }

 private:
  std::optional<PortablePdb> find_pdb(const AssemblyMetadata& assembly, const AssemblyPath& assembly_path);

  const Process& process_;
  const ManagedModules& modules_;
  std::vector<std::string> pdb_paths_;
  std::map<MetadataGuid, std::optional<PortablePdb>> pdbs_;
  uint64_t inflated_bytes_ = 0;
  Quota fresh_starts_{1, 60 * ns_per_second};
  std::set<std::string> warnings_;
};

}  // namespace clrprobe
