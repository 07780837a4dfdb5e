#include "profile/method_rows.h"

#include <fmt/core.h>

#include <algorithm>

namespace clrprobe {
namespace {

template <typename Row>
void sort_largest_first(std::vector<Row>& rows) {
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.amount.value; });
}

std::string two_largest(const std::map<std::string, double>& values, double total) {
  std::vector<std::pair<std::string, double>> all(values.begin(), values.end());
  std::ranges::stable_sort(all, std::greater(), [](const auto& each) { return each.second; });
  if (all.empty() || all.front().second >= 0.95 * total) return all.empty() ? "" : all.front().first;
  const auto part = [&](size_t i) {
    return fmt::format("{} {:.0f}%", all[i].first.empty() ? "directly" : all[i].first,
                       100 * all[i].second / total);
  };
  return fmt::format("{}, {}{}", part(0), part(1), all.size() > 2 ? ", …" : "");
}

std::map<StackId, Amount> amounts_by_stack(const Profile& profile) {
  std::map<StackId, Amount> amounts;
  for (const auto* sample : profile.ordered_samples()) amounts[sample->first.stack] += sample->second;
  return amounts;
}

}  // namespace

std::string WorkShares::largest() const {
  const auto found = std::ranges::max_element(values_, {}, [](const auto& each) { return each.second; });
  return found == values_.end() ? "" : found->first;
}

std::string WorkShares::text() const {
  double total = 0;
  std::map<std::string, double> by_call;
  for (const auto& [work, value] : values_) {
    total += value;
    by_call[work.substr(std::min(work.find("via "), work.size()))] += value;
  }
  if (values_.empty() || values_.at(largest()) >= total / 2 || by_call == values_)
    return two_largest(values_, total);
  if (by_call.size() == 1 && by_call.contains("")) return "several types";
  return "several types " + two_largest(by_call, total);
}

std::vector<std::pair<const MethodRow*, const LineRow*>> lines_of(const std::vector<MethodRow>& methods) {
  std::vector<std::pair<const MethodRow*, const LineRow*>> lines;
  for (const MethodRow& method : methods) {
    for (const LineRow& line : method.lines) lines.emplace_back(&method, &line);
  }
  std::ranges::stable_sort(lines, std::greater(), [](const auto& each) { return each.second->amount.value; });
  return lines;
}

std::string place_text(const MethodRow& method, const LineRow& line) {
  if (line.line.empty()) return method.name;
  const bool is_line = line.frame && !line.line.starts_with('[');
  return is_line ? fmt::format("{} ({})", method.name, line.line) : method.name + ' ' + line.line;
}

std::vector<MethodRow> method_rows(const Profile& profile, Scope scope) {
  const ChargeNamer name_of_charge(profile);
  std::vector<MethodRow> rows;
  std::vector<std::map<std::string, LineRow>> lines;
  std::vector<std::optional<StackId>> counted_for;
  std::unordered_map<std::string, size_t> positions;
  const auto position_of = [&](const std::string& name) {
    const auto [entry, is_new] = positions.try_emplace(name, rows.size());
    if (is_new) {
      rows.push_back({name});
      lines.emplace_back();
      counted_for.emplace_back();
    }
    return entry->second;
  };
  std::vector<std::optional<size_t>> of_frames(profile.frame_count());
  for (const auto& [stack, amount] : amounts_by_stack(profile)) {
    const Charge charge = charge_of(profile, stack, scope);
    if (charge.payer == empty_stack && scope == Scope::AllCode) continue;
    const ChargeText text = name_of_charge(charge, stack);
    const size_t position = position_of(text.method);
    rows[position].amount += amount;
    rows[position].with_callees += amount;
    counted_for[position] = stack;
    LineRow& line = lines[position].try_emplace(text.line, LineRow{text.line}).first->second;
    if (charge.payer != empty_stack) line.frame = profile.leaf(charge.payer);
    line.amount += amount;
    line.work.add(text.work, amount.value);
    for (StackId rest = charge.payer; rest != empty_stack; rest = profile.caller(rest)) {
      const Frame& frame = profile.frame(profile.leaf(rest));
      if (scope == Scope::OwnCode ? !frame.is_own()
                                  : !is_managed(frame.kind) && !profile.info.frame_kinds_guessed)
        continue;
      std::optional<size_t>& known = of_frames[profile.leaf(rest)];
      const size_t caller = known ? *known : known.emplace(position_of(method_name(frame)));
      // A recursive method counts once in a stack.
      if (std::exchange(counted_for[caller], stack) != stack) rows[caller].with_callees += amount;
    }
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    for (auto& [label, line] : lines[i]) rows[i].lines.push_back(std::move(line));
    sort_largest_first(rows[i].lines);
  }
  std::ranges::stable_sort(rows, std::greater(), [](const MethodRow& row) {
    return std::pair(row.name != outside_own_code, row.amount.value);
  });
  return rows;
}

std::vector<StackRow> own_stacks(const Profile& profile) {
  const ChargeNamer name_of_charge(profile);
  std::map<std::vector<std::string>, StackRow> gathered;
  for (const auto& [stack, amount] : amounts_by_stack(profile)) {
    const Charge charge = charge_of(profile, stack, Scope::OwnCode);
    if (charge.payer == empty_stack) continue;
    std::vector<std::string> labels;
    for (StackId rest = charge.payer; rest != empty_stack; rest = profile.caller(rest)) {
      const Frame& frame = profile.frame(profile.leaf(rest));
      if (rest == charge.payer || frame.is_own() || frame.kind == FrameKind::Endpoint ||
          frame.kind == FrameKind::Marker)
        labels.push_back(method_label(frame));
      // How deep a recursion went makes no other stack.
      if (labels.size() > 1 && labels.back() == labels[labels.size() - 2]) labels.pop_back();
    }
    StackRow& row = gathered[labels];
    row.amount += amount;
    row.work.add(name_of_charge(charge, stack).work, amount.value);
  }
  std::vector<StackRow> rows;
  rows.reserve(gathered.size());
  for (auto& [labels, row] : gathered) rows.push_back({labels, row.amount, std::move(row.work)});
  sort_largest_first(rows);
  return rows;
}

}  // namespace clrprobe
