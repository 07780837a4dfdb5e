#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "process/process.h"
#include "symbols/perf_map.h"

namespace clrprobe {

// The perf map of a process: the one that the user named, or the one in the process's own file system.
class PerfMapFinder {
 public:
  // Throws if the user named a file that cannot be used.
  PerfMapFinder(const Process& process, const std::string& users_path, bool reads_environment = true);

  // Null while there is none. It keeps looking, since a JIT may create its map late.
  PerfMap* map();
  const std::string& path() const { return path_; }
  // Why a file that is there, or a part of it, was passed over.
  std::set<std::string> warnings();

 private:
  void look_in_target();
  std::optional<std::string> objection_to(const FileDescriptor& file) const;

  const Process& process_;
  std::optional<PerfMap> map_;
  std::string path_;
  bool reads_environment_;
  uint64_t next_look_ns_ = 0;
  std::set<std::string> passed_over_;
};

}  // namespace clrprobe
