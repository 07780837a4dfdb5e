#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/readers.h"

namespace clrprobe {

// A sample must have each of the names, with one of its values.
using LabelChoice = std::multimap<std::string, std::string, std::less<>>;

bool has_chosen_labels(const Labels& labels, const LabelChoice& choice);

// Which part of many recordings is wanted.
struct Selection {
  std::optional<ProfileKind> kind;
  std::optional<uint64_t> from_unix_ns;
  std::optional<uint64_t> to_unix_ns;
  LabelChoice labels;
  bool wants_timeline = false;  // Samples then have time_label.
};

// Files and folders, at any depth, as one profile. A file is taken whole or not at all by its time. Of what
// is alive, only each process's latest counts. Throws if nothing is left, and says what there is.
Profile read_collection(const std::vector<std::string>& paths, const Selection& selection,
                        const ReadOptions& options);

}  // namespace clrprobe
