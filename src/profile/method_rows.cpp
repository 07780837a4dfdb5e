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

// From the leaf. Frames that read the same have the same id.
class OwnFrames {
 public:
  explicit OwnFrames(const Profile& profile) : profile_(profile) {
    std::unordered_map<std::string, FrameId> first;
    first_with_label_.reserve(profile.frame_count());
    for (FrameId id = 0; id < profile.frame_count(); ++id)
      first_with_label_.push_back(first.try_emplace(method_label(profile.frame(id)), id).first->second);
  }

  std::vector<FrameId> operator()(StackId payer) const {
    std::vector<FrameId> frames;
    for (StackId rest = payer; rest != empty_stack; rest = profile_.caller(rest)) {
      const Frame& frame = profile_.frame(profile_.leaf(rest));
      const FrameId id = first_with_label_[profile_.leaf(rest)];
      const bool is_shown =
          frame.is_own() || frame.kind == FrameKind::Endpoint || frame.kind == FrameKind::Marker;
      if (frames.empty() || (is_shown && frames.back() != id)) frames.push_back(id);
    }
    return frames;
  }

 private:
  const Profile& profile_;
  std::vector<FrameId> first_with_label_;
};

size_t hash_of_frames(const std::vector<FrameId>& frames) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(frames.data()), frames.size() * sizeof(FrameId)});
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
  std::vector<const void*> counted_for;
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
  for (const auto* sample : profile.ordered_samples()) {
    const StackId stack = sample->first.stack;
    const Amount& amount = sample->second;
    const Charge charge = charge_of(profile, stack, scope);
    if (charge.payer == empty_stack && scope == Scope::AllCode) continue;
    const ChargeText text = name_of_charge(charge, stack);
    const size_t position = position_of(text.method);
    rows[position].amount += amount;
    rows[position].with_callees += amount;
    counted_for[position] = sample;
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
      if (std::exchange(counted_for[caller], sample) != sample) rows[caller].with_callees += amount;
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

// There may be a million, so they go by a hash, and only the largest are spelled out.
OwnStacks own_stacks(const Profile& profile, size_t most_rows) {
  const OwnFrames frames_of(profile);
  const auto samples = profile.ordered_samples();
  std::vector<std::optional<size_t>> hashes(samples.size());
  std::unordered_map<size_t, double> values;
  for (size_t i = 0; i < samples.size(); ++i) {
    const StackId payer = charge_of(profile, samples[i]->first.stack, Scope::OwnCode).payer;
    if (payer != empty_stack)
      values[hashes[i].emplace(hash_of_frames(frames_of(payer)))] += samples[i]->second.value;
  }
  std::vector<std::pair<double, size_t>> order;
  order.reserve(values.size());
  for (const auto& [hash, value] : values) order.emplace_back(-value, hash);
  std::ranges::sort(order);
  OwnStacks stacks{std::vector<StackRow>(std::min(most_rows, order.size())), order.size()};
  std::unordered_map<std::optional<size_t>, StackRow*> rows;
  for (size_t i = 0; i < stacks.largest.size(); ++i) rows[order[i].second] = &stacks.largest[i];

  const ChargeNamer name_of_charge(profile);
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto found = rows.find(hashes[i]);
    if (found == rows.end()) continue;
    const auto& [key, amount] = *samples[i];
    const Charge charge = charge_of(profile, key.stack, Scope::OwnCode);
    StackRow& row = *found->second;
    if (row.labels.empty()) {
      for (const FrameId frame : frames_of(charge.payer))
        row.labels.push_back(method_label(profile.frame(frame)));
    }
    row.amount += amount;
    row.work.add(name_of_charge(charge, key.stack).work, amount.value);
  }
  return stacks;
}

}  // namespace clrprobe
