#pragma once

#include <string>

#include "cli/options/options.h"
#include "report/collection.h"

namespace clrprobe {

// --from, --to and --label.
struct ChoiceOptions {
  // `prefix` is "--" or "--before-".
  void add_to(Options& options, const std::string& prefix, const std::string& remark);
  // What is given here takes the place of the same in the selection.
  void apply_to(Selection& selection) const;

  std::string flag_prefix;
  std::vector<std::string> from;  // These two: the last one counts.
  std::vector<std::string> to;
  std::vector<std::string> labels;
};

// How `report` and `diff` read their files.
class InputOptions {
 public:
  void add_to(Options& options);

  Selection selection() const;
  // Throws if there are no samples. A folded file is taken as `assumed_kind` unless --kind says otherwise.
  Profile read(const std::vector<std::string>& paths, const Selection& selection,
               std::optional<ProfileKind> assumed_kind = {}) const;
  bool wants_lines() const { return read_options_.lines; }

 private:
  std::string kind_;
  ChoiceOptions choice_;
  ReadOptions read_options_;
};

}  // namespace clrprobe
