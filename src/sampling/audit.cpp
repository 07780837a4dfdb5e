#include "sampling/audit.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace clrprobe {
namespace {

constexpr size_t max_findings = 4096;
// Smaller rows have too few findings each, and are checked as one.
constexpr double least_share_checked_alone = 0.005;
// The squared difference of the views counts as far as it exceeds this many times what chance explains.
constexpr double caution = 3;
// Of a difference that is likely real and yet not followed, this part goes into the intervals.
constexpr double doubted_part = 0.7;

constexpr size_t group_count = ErrorDraws().size();
constexpr SampleKey small_rows{.stack = std::numeric_limits<StackId>::max()};

SampleKey without_thread(SampleKey key) {
  key.thread = 0;
  return key;
}

struct GroupSums {
  std::array<double, group_count> bytes{};
  double objects = 0;
  double all_bytes() const { return std::accumulate(bytes.begin(), bytes.end(), 0.0); }
};
using SumsByRow = std::unordered_map<SampleKey, GroupSums, SampleKeyHash>;

// For each byte of one row, how much belongs to which. The errors are the jackknife's, one for each group.
Samples shares_of(const SampleKey& claimed_by, SumsByRow& found) {
  found[claimed_by];
  GroupSums whole;
  for (const auto& [key, sums] : found)
    std::ranges::transform(whole.bytes, sums.bytes, whole.bytes.begin(), std::plus());
  const double all = whole.all_bytes();
  const auto groups =
      static_cast<double>(std::ranges::count_if(whole.bytes, [](double each) { return each > 0; }));
  Samples shares;
  for (const auto& [key, sums] : found) {
    Amount& share = shares[key] = {sums.all_bytes() / all, sums.objects / all};
    for (size_t group = 0; group < group_count; ++group) {
      if (whole.bytes[group] == 0) continue;
      const double without = groups > 1 ? (sums.all_bytes() - sums.bytes[group]) / (all - whole.bytes[group])
                                        : key == claimed_by;
      share.errors[group] = static_cast<float>((share.value - without) * std::sqrt(group_count));
    }
  }
  return shares;
}

// The findings, by the row that claimed them. What small rows owe each other is left where it is.
class Dealer {
 public:
  Dealer(const Samples& rows, const std::vector<Audit::Finding>& findings) {
    for (const auto& [key, amount] : rows) {
      totals_[without_thread(key)] += amount;
      total_ += amount.value;
    }
    std::unordered_map<SampleKey, SumsByRow, SampleKeyHash> found;
    for (const Audit::Finding& finding : findings) {
      const SampleKey claimed_by = checked_as(finding.claimed_by);
      for (const Audit::Part& part : finding.parts) {
        GroupSums& sums = found[claimed_by][claimed_by == small_rows ? checked_as(part.key) : part.key];
        sums.bytes[finding.group % group_count] += part.bytes;
        sums.objects += part.objects;
      }
    }
    for (auto& [claimed_by, sums] : found) shares_[claimed_by] = shares_of(claimed_by, sums);
  }

  // The squared difference of the two views, as a multiple of what chance in the findings explains.
  double evidence() const {
    Samples changes;
    for (const auto& [key, amount] : totals_) {
      const Samples* shares = shares_for(key);
      if (!shares) continue;
      changes[key].value -= amount.value;
      for (const auto& [owner, share] : *shares)
        changes[owner == small_rows ? key : owner] += share.times(amount.value);
    }
    double difference = 0;
    double chance = 1;
    for (const auto& [key, change] : changes) {
      difference += change.value * change.value;
      chance += change.variance_of_draws();
    }
    return difference / chance;
  }

  // `trust` is the part that is dealt out, and `doubt` holds the part of the difference that may be left.
  void deal(const SampleKey& key, const Amount& amount, double trust, const ErrorDraws& doubt,
            Samples& into) const {
    const Samples* shares = shares_for(without_thread(key));
    Amount& kept = into[key] += amount.times(shares ? 1 - trust : 1);
    if (!shares) return;
    kept.add_errors(doubt, -amount.value);
    for (const auto& [owner, share] : *shares) {
      if (trust == 0 && owner != small_rows && checked_as(owner) == small_rows) continue;
      SampleKey to = owner == small_rows ? key : owner;
      to.thread = key.thread;
      Amount part = amount.times(share.value * trust);
      if (owner != small_rows) part.count = amount.value * share.count * trust;
      part.add_errors(share.errors, amount.value * trust);
      part.add_errors(doubt, amount.value * share.value);
      into[to] += part;
    }
  }

 private:
  SampleKey checked_as(const SampleKey& key) const {
    const auto row = totals_.find(key);
    return row != totals_.end() && row->second.value >= least_share_checked_alone * total_ ? key : small_rows;
  }

  const Samples* shares_for(const SampleKey& key) const {
    const auto shares = shares_.find(checked_as(key));
    return shares == shares_.end() ? nullptr : &shares->second;
  }

  Samples totals_;
  double total_ = 0;
  std::unordered_map<SampleKey, Samples, SampleKeyHash> shares_;
};

}  // namespace

void Audit::add_finding(const SampleKey& claimed_by, std::vector<Part> parts, size_t group, double weight) {
  std::erase_if(parts, [](const Part& part) { return part.bytes <= 0; });
  if (parts.empty()) return;
  for (Part& part : parts) part = {without_thread(part.key), part.bytes * weight, part.objects * weight};
  Finding finding{without_thread(claimed_by), std::move(parts), group};
  ++offered_;
  if (findings_.size() < max_findings) {
    findings_.push_back(std::move(finding));
  } else if (const size_t place = random_() % offered_; place < max_findings) {
    findings_[place] = std::move(finding);
  }
}

void Audit::correct(Samples& rows) {
  offered_ = findings_.size();
  const Dealer dealer(rows, findings_);
  const double evidence = dealer.evidence();
  if (evidence <= 1) return;
  const double trust = std::max(1 - std::pow(caution / evidence, 2), 0.0);
  Amount doubt;
  doubt.add_errors(random_signs(random_), std::sqrt((1 - trust) * (1 - 1 / evidence)) * doubted_part);
  Samples dealt;
  for (const auto& [key, amount] : rows) dealer.deal(key, amount, trust, doubt.errors, dealt);
  rows = std::move(dealt);
}

void Audit::copy_ids(KeyCopier& copy) {
  for (Finding& finding : findings_) {
    finding.claimed_by = copy(finding.claimed_by);
    for (Part& part : finding.parts) part.key = copy(part.key);
  }
}

}  // namespace clrprobe
