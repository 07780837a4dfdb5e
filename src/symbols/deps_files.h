#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "process/process.h"

namespace clrprobe {

enum class Origin : uint8_t { Unlisted, Project, Library };

// By the assembly's simple name.
using Origins = std::map<std::string, Origin, std::less<>>;

// What a deps.json lists. Nothing if the text is no such file.
Origins parse_deps(std::string_view text);

// Tells the user's projects from packages, by the deps.json files that the SDK puts beside an app or into its
// single file.
class DepsFiles {
 public:
  explicit DepsFiles(const Process& process) : process_(process) {}

  // `path` is the file that the assembly is mapped from; empty if there is none.
  Origin origin_of(const std::string& assembly, const std::string& path);

 private:
  void read_folder(const std::string& folder);
  void read_bundle();
  void read_at(const FileDescriptor& file, uint64_t offset, uint64_t size);

  const Process& process_;
  std::set<std::string> folders_;
  uint64_t bytes_read_ = 0;
  Origins origins_;
};

}  // namespace clrprobe
