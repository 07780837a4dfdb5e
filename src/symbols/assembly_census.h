#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/frame.h"
#include "symbols/deps_files.h"

namespace clrprobe {

// The assemblies whose methods have been named: whose they are, and which lack a PDB.
class AssemblyCensus {
 public:
  struct Entry {
    Origin origin = Origin::Unlisted;
    bool has_pdb = false;
    std::string why_no_pdb;  // Empty if it was built without one.
  };

  explicit AssemblyCensus(const Process& process) : process_(process), deps_(process) {}

  // Null for an assembly of the framework, and past the limit. `path` is asked for once for each.
  Entry* meet(const std::string& name, const std::function<std::string()>& path);

  Assemblies assemblies() const;
  // A line for the user's assemblies, and one for the packages if lines were asked for.
  std::vector<std::string> notes(bool are_lines_asked_for) const;

 private:
  const Process& process_;
  DepsFiles deps_;
  std::map<std::string, std::optional<Entry>> entries_;
};

}  // namespace clrprobe
