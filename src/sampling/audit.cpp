#include "sampling/audit.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace clrprobe {
namespace {

// Smaller rows have too few findings each, and are checked as one.
constexpr double least_share_checked_alone = 0.005;
// A row's squared difference between the views counts as far as it exceeds this many times what chance
// explains.
constexpr double caution = 8;
constexpr double least_change = 0.001;
// A bias may hide within the findings' own error, so this part of that always goes into the intervals.
constexpr double least_doubt = 0.5;

constexpr size_t group_count = ErrorDraws().size();
constexpr StackId small_rows = std::numeric_limits<StackId>::max();
// Findings speak for no more than this many times the bytes that they stand for. Threads that seldom refill
// give hardly any, and what holds for others need not hold for them.
constexpr double most_reach = 1.5;
// Where windows fell short for all rows alike, up to this factor is made up for. Else chance would decide
// which rows are corrected in full, and the others would gain from them.
constexpr double most_shortfall = 2;

RowKey without_thread(RowKey key) {
  key.thread = 0;
  return key;
}

struct GroupSums {
  std::array<double, group_count> bytes{};
  double objects = 0;
  double all_bytes() const { return std::accumulate(bytes.begin(), bytes.end(), 0.0); }
};
using SumsByRow = std::unordered_map<RowKey, GroupSums, SampleKeyHash>;

struct Shares {
  Rows by_owner;     // The errors are the jackknife's, one for each group.
  double reach = 1;  // The part of the row that its findings speak for.
};

// For each byte of one row, how much belongs to which.
Shares shares_of(const RowKey& claimed_by, SumsByRow& found, double row_bytes) {
  found[claimed_by];
  GroupSums whole;
  for (const auto& [key, sums] : found)
    std::ranges::transform(whole.bytes, sums.bytes, whole.bytes.begin(), std::plus());
  const double all = whole.all_bytes();
  const auto groups =
      static_cast<double>(std::ranges::count_if(whole.bytes, [](double each) { return each > 0; }));
  const double reach = std::min(most_reach * all / row_bytes, 1.0);
  Rows shares;
  for (const auto& [key, sums] : found) {
    Amount& share = shares[key] = {sums.all_bytes() / all, sums.objects / all};
    for (size_t group = 0; group < group_count; ++group) {
      if (whole.bytes[group] == 0) continue;
      const double without = groups > 1 ? (sums.all_bytes() - sums.bytes[group]) / (all - whole.bytes[group])
                                        : key == claimed_by;
      share.errors[group] = static_cast<float>((share.value - without) * std::sqrt(group_count));
    }
    share = share.times(reach);
  }
  shares[claimed_by].value += 1 - reach;
  return {std::move(shares), reach};
}

// The findings, by the row that claimed them. What small rows owe each other is left where it is.
class Dealer {
 public:
  Dealer(const Rows& rows, const std::vector<Audit::Finding>& findings, double findings_weight,
         Random& random)
      : signs_(random_signs(random)) {
    for (const auto& [key, amount] : rows) {
      totals_[without_thread(key)] += amount;
      total_ += amount.value;
    }
    Rows checked_bytes;
    for (const auto& [key, amount] : totals_) checked_bytes[checked_as(key)].value += amount.value;
    std::unordered_map<RowKey, SumsByRow, SampleKeyHash> found;
    double found_bytes = 0;
    for (const Audit::Finding& finding : findings) {
      const RowKey claimed_by = checked_as(finding.claimed_by);
      for (const Audit::Part& part : finding.parts) {
        GroupSums& sums = found[claimed_by][claimed_by.stack == small_rows ? checked_as(part.key) : part.key];
        sums.bytes[finding.group % group_count] += part.bytes;
        sums.objects += part.objects;
        found_bytes += part.bytes;
      }
    }
    findings_weight *= std::clamp(total_ / (found_bytes * findings_weight), 1.0, most_shortfall);
    for (auto& [claimed_by, sums] : found)
      shares_[claimed_by] = shares_of(claimed_by, sums, checked_bytes[claimed_by].value / findings_weight);
    weigh_evidence();
  }

  void deal(const RowKey& key, const Amount& amount, Rows& into) const {
    Amount& kept = into[key];
    const Shares* shares = shares_for(without_thread(key));
    if (!shares) {
      kept += amount;
      return;
    }
    const double own_evidence = evidence_on(without_thread(key));
    const double unreached = std::min(1 / shares->reach - 1, 1.0);
    for (const auto& [owner, share] : shares->by_owner) {
      // The same both ways, so that two rows that are right do not gain from each other.
      const double evidence = owner.stack == small_rows || owner == without_thread(key)
                                  ? 0
                                  : std::max(own_evidence, evidence_on(owner));
      const double trust = evidence > caution ? 1 - std::pow(caution / evidence, 2) : 0;
      kept += amount.times(share.value * (1 - trust));
      Amount moved = amount.times(share.value * trust);
      moved.count = amount.value * share.count * trust;
      Amount error;
      error.add_errors(share.errors, amount.value * std::max(trust, least_doubt));
      // A difference that is likely real, and yet not followed, widens the intervals.
      if (evidence > 1)
        error.add_errors(signs_, amount.value * share.value * std::sqrt((1 - trust) * (1 - 1 / evidence)));
      // So does what may hold beyond the findings' reach.
      error.add_errors(signs_, moved.value * unreached * least_doubt);
      if (evidence == 0 || (trust == 0 && checked_as(owner).stack == small_rows)) continue;
      RowKey to = owner;
      to.thread = key.thread;
      (into[to] += moved) += error;
      kept.add_errors(error.errors, -1);
    }
  }

 private:
  // For each row, the squared difference of the two views as a multiple of what chance in the findings
  // explains.
  void weigh_evidence() {
    Rows changes;
    for (const auto& [key, amount] : totals_) {
      const Shares* shares = shares_for(key);
      if (!shares) continue;
      changes[key].value -= amount.value;
      for (const auto& [owner, share] : shares->by_owner)
        changes[owner.stack == small_rows ? key : owner] += share.times(amount.value);
    }
    // Differences that no report would show are left alone.
    const double least_chance = std::pow(least_change * total_, 2);
    for (const auto& [key, change] : changes)
      evidence_[key] = change.value * change.value / (change.variance_of_draws() + least_chance);
  }

  double evidence_on(const RowKey& key) const {
    const auto found = evidence_.find(key);
    return found == evidence_.end() ? 0 : found->second;
  }

  RowKey checked_as(RowKey key) const {
    const auto row = totals_.find(key);
    if (row == totals_.end() || row->second.value < least_share_checked_alone * total_)
      key.stack = small_rows;
    return key;
  }

  const Shares* shares_for(const RowKey& key) const {
    const auto shares = shares_.find(checked_as(key));
    return shares == shares_.end() ? nullptr : &shares->second;
  }

  ErrorDraws signs_;
  std::unordered_map<RowKey, double, SampleKeyHash> evidence_;
  Rows totals_;
  double total_ = 0;
  std::unordered_map<RowKey, Shares, SampleKeyHash> shares_;
};

}  // namespace

void Audit::add_finding(const RowKey& claimed_by, std::vector<Part> parts, size_t group, double weight) {
  std::erase_if(parts, [](const Part& part) { return part.bytes <= 0; });
  if (parts.empty()) return;
  for (Part& part : parts) part = {without_thread(part.key), part.bytes * weight, part.objects * weight};
  parts.shrink_to_fit();
  Finding finding{without_thread(claimed_by), std::move(parts), group};
  ++offered_;
  if (findings_.size() < max_findings_) {
    findings_.push_back(std::move(finding));
  } else if (const size_t place = random_() % offered_; place < max_findings_) {
    findings_[place] = std::move(finding);
  }
}

void Audit::correct(Rows& rows) {
  const size_t offered = std::exchange(offered_, findings_.size());
  if (findings_.empty()) return;
  const Dealer dealer(rows, findings_, static_cast<double>(offered) / static_cast<double>(findings_.size()),
                      random_);
  Rows dealt;
  for (const auto& [key, amount] : rows) dealer.deal(key, amount, dealt);
  rows = std::move(dealt);
}

void Audit::copy_ids(KeyCopier& copy) {
  for (Finding& finding : findings_) {
    static_cast<SampleKey&>(finding.claimed_by) = copy(finding.claimed_by);
    for (Part& part : finding.parts) static_cast<SampleKey&>(part.key) = copy(part.key);
  }
}

}  // namespace clrprobe
