#include "symbols/source_lines.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"

namespace clrprobe {
namespace {

// Bounds the open descriptors and the memory that a target's assemblies can make us hold.
constexpr size_t max_known_pdbs = 512;
constexpr uint64_t max_inflated_bytes = 64 << 20;

// Read on demand, so that the size of a PDB costs nothing.
class PdbFile : public Memory {
 public:
  explicit PdbFile(FileDescriptor file) : file_(std::move(file)) {}

  size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
    return std::max<ssize_t>(pread(file_.get(), into.data(), into.size(), static_cast<off_t>(address)), 0);
  }

 private:
  FileDescriptor file_;
};

}  // namespace

SourceLines::SourceLines(const Process& process, const ManagedModules& modules,
                         std::vector<std::string> pdb_paths)
    : process_(process), modules_(modules), pdb_paths_(std::move(pdb_paths)) {
  for (const std::string& path : pdb_paths_) {
    if (access(path.c_str(), F_OK) == 0) continue;
    const int cause = errno;
    throw system_error(fmt::format("cannot look for PDBs in {}", path), cause,
                       "give --pdb-path a folder that holds .pdb files, or one such file");
  }
}

const SourceLines::Found& SourceLines::pdb_of(const AssemblyMetadata& assembly,
                                              const AssemblyPath& assembly_path) {
  static const Found none;
  auto known = pdbs_.find(assembly.version_id());
  if (known == pdbs_.end()) {
    // A program that keeps loading assemblies has long unloaded most of them.
    if ((pdbs_.size() == max_known_pdbs || inflated_bytes_ >= max_inflated_bytes) && fresh_starts_.take()) {
      pdbs_.clear();
      inflated_bytes_ = 0;
    }
    if (pdbs_.size() == max_known_pdbs) return none;
    known = pdbs_.emplace(assembly.version_id(), find_pdb(assembly, assembly_path)).first;
  }
  return known->second;
}

SourceLines::Found SourceLines::find_pdb(const AssemblyMetadata& assembly,
                                         const AssemblyPath& assembly_path) {
  namespace fs = std::filesystem;
  const auto image = modules_.image_around(assembly);
  const auto reference = image ? image->pdb_reference() : std::nullopt;
  if (!reference) return {};
  std::optional<PortablePdb> pdb;
  if (inflated_bytes_ < max_inflated_bytes) pdb = PortablePdb::open_embedded(reference->embedded);
  if (pdb) {
    inflated_bytes_ += pdb->size();
    return {std::move(pdb)};
  }

  std::string rejected;
  const auto accept = [&](FileDescriptor file, const std::string& path) {
    if (!file && errno == EINVAL) rejected = fmt::format("{} was ignored: it is not a regular file", path);
    if (!file) return false;
    pdb = PortablePdb::open(std::make_unique<PdbFile>(std::move(file)), UINT32_MAX);
    if (pdb && pdb->id() == reference->id) return true;
    rejected = fmt::format("{} was ignored: it is {}", path, pdb ? "of another build" : "not a portable PDB");
    return false;
  };
  // The target chose the name, so only its last part may go into a path of ours, and not as a link.
  const std::string name = reference->path.substr(reference->path.find_last_of("/\\") + 1);
  for (const fs::path given : pdb_paths_) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(given, ignored);
    const fs::path path = is_folder ? given / name : given;
    const FileDescriptor found(open(path.c_str(), O_PATH | O_CLOEXEC | (is_folder ? O_NOFOLLOW : 0)));
    if (accept(reopen_if_regular(found), path)) return {std::move(pdb)};
    if (path.filename() != name) rejected.clear();
  }
  // An assembly of a compressed bundle is mapped from no file, so its PDB is beside the executable.
  const fs::path executable = process_.executable_path();
  for (const fs::path& path : {fs::path(assembly_path()).parent_path() / name,
                               executable.parent_path() / name, fs::path(reference->path)}) {
    if (accept(process_.open_file(path), path)) return {std::move(pdb)};
  }
  return {std::nullopt, rejected.empty() ? name + " was not found" : rejected};
}

}  // namespace clrprobe
