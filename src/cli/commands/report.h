#pragma once

#include <string>

#include "cli/options/options.h"
#include "report/readers.h"

namespace clrprobe {

// How `report` and `diff` read their files.
class InputOptions {
 public:
  void add_to(Options& options);

  // Throws if the file has no samples. A folded file is taken as `assumed_kind` unless --kind says otherwise.
  Profile read(const std::string& path, std::optional<ProfileKind> assumed_kind = {}) const;
  bool wants_lines() const { return read_options_.lines; }

 private:
  std::string kind_;
  ReadOptions read_options_;
};

}  // namespace clrprobe
