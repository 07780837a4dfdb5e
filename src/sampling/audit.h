#pragma once

#include <vector>

#include "sampling/draws.h"
#include "sampling/rows.h"

namespace clrprobe {

// A probe with a fixed period can lock on to a program with a cycle, and hit the same place of it every time.
// Now and then a finer view shows what the bytes that one hit claimed really were. If the two views differ by
// more than chance, each row's bytes are dealt out as those findings say. A row never checked keeps its own.
class Audit {
 public:
  struct Part {
    RowKey key;
    double bytes = 0;
    double objects = 0;
  };

  // Before the first finding.
  void limit_findings(size_t most) { max_findings_ = most; }
  // Findings that were made close together share a group. `weight` is how many like it this one stands for.
  void add_finding(const RowKey& claimed_by, std::vector<Part> parts, size_t group, double weight);
  // Bytes stay with their thread. The findings are kept for the next interval, until new ones displace them.
  void correct(Rows& rows);
  void copy_ids(KeyCopier& copy);

  struct Finding {
    RowKey claimed_by;
    std::vector<Part> parts;
    size_t group = 0;
  };

 private:
  std::vector<Finding> findings_;  // A fair choice of those that were offered.
  size_t max_findings_ = 4096;
  size_t offered_ = 0;
  Random random_;
};

}  // namespace clrprobe
