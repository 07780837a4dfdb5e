#pragma once

#include <map>
#include <string>
#include <vector>

#include "process/process.h"

namespace clrprobe {

// The text of source lines: from the user's folders, or from the path in the PDB as the target sees it.
class SourceFiles {
 public:
  // Throws if one of the folders does not exist.
  SourceFiles(const Process& process, std::vector<std::string> folders);

  // Empty if it is not known.
  std::string line(const std::string& path, uint32_t number);

 private:
  FileDescriptor find(const std::string& path) const;

  const Process& process_;
  std::vector<std::string> folders_;
  std::map<std::string, std::string> texts_;
};

}  // namespace clrprobe
