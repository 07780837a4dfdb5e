#pragma once

#include <string>
#include <vector>

#include "profile/comparison.h"

namespace clrprobe {

// A table that has the same words as text and on the page.
struct Findings {
  struct Row {
    std::vector<std::string> cells;    // Figures, and last what they are of.
    std::vector<std::string> remarks;  // Further lines under the last cell.
    bool is_quiet = false;             // It may be chance.
  };

  std::string title;
  std::vector<std::string> headings;
  std::vector<Row> rows;
};

// Those that lead the report of `heap`, `leaks` or `waits`. Each has at most that many rows.
std::vector<Findings> findings_of(const Profile& profile, size_t rows);
std::vector<Findings> findings_of(const Comparison& comparison, size_t rows);

}  // namespace clrprobe
