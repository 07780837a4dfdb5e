#include "profile/unseen_doubt.h"

#include <array>
#include <map>

#include "profile/markers.h"

namespace clrprobe {

UnseenDoubt::UnseenDoubt(const StackTable& table, const Samples& samples) : table_(table) {
  struct Bytes {
    double seen = 0;
    double unseen = 0;
  };
  std::map<std::array<std::string, 2>, Bytes> by_process;
  std::unordered_map<LabelsId, Bytes*> by_labels;
  for (const auto& [key, amount] : samples) {
    Bytes*& bytes = by_labels[key.labels];
    if (!bytes) {
      Labels labels = table.labels(key.labels);
      bytes = &by_process[{labels[host_label], labels[pid_label]}];
    }
    (is_unseen(key.stack) ? bytes->unseen : bytes->seen) += amount.value;
  }
  for (const auto& [labels, bytes] : by_labels)
    unseen_per_byte_[labels] = bytes->seen > 0 ? bytes->unseen / bytes->seen : 0;
}

bool UnseenDoubt::is_unseen(StackId stack) const {
  return stack != empty_stack && table_.frame(table_.leaf(stack)).name == unseen_marker;
}

void UnseenDoubt::add_to(const SampleKey& key, Amount& amount, double factor) const {
  // The error always has one sign, so over many rows it does not average out.
  ErrorDraws signs;
  signs.fill(1);
  if (!is_unseen(key.stack))
    amount.add_errors(signs, factor * amount.value * unseen_per_byte_.at(key.labels) / 2);
}

void add_doubt_for_unseen(const StackTable& table, Samples& samples) {
  const UnseenDoubt doubt(table, samples);
  for (auto& [key, amount] : samples) doubt.add_to(key, amount);
}

}  // namespace clrprobe
