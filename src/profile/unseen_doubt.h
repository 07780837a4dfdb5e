#pragma once

#include <string>
#include <unordered_map>

#include "profile/profile.h"

namespace clrprobe {

// Allocated bytes without a sample belong to some rows of their process, so each row's interval reaches as
// far as its part of them would.
class UnseenDoubt {
 public:
  UnseenDoubt(const StackTable& table, const Samples& samples);

  // A factor of -1 takes it away again.
  void add_to(const SampleKey& key, Amount& amount, double factor = 1) const;

 private:
  bool is_unseen(StackId stack) const;

  const StackTable& table_;
  std::unordered_map<LabelsId, double> unseen_per_byte_;
};

void add_doubt_for_unseen(const StackTable& table, Samples& samples);

}  // namespace clrprobe
