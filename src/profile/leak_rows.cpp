#include "profile/leak_rows.h"

#include <algorithm>
#include <map>

#include "base/clock.h"
#include "base/text.h"
#include "profile/markers.h"

namespace clrprobe {
namespace {

Leak describe_leak(const Profile& profile, StackId stack) {
  Leak leak{stack};
  bool is_own = false;
  for (; stack != empty_stack; stack = profile.caller(stack)) {
    const Frame& frame = profile.frame(profile.leaf(stack));
    if (frame.name == unexamined_marker) {
      leak.is_examined = false;
    } else if (frame.kind == FrameKind::Type) {
      leak.type = frame_label(frame);
    } else if (leak.made_at.empty() || (!is_own && frame.is_own())) {
      leak.made_at = method_label(frame);
      is_own = frame.is_own();
    }
  }
  return leak;
}

}  // namespace

std::vector<Leak> leaks_of(const Profile& profile, size_t count) {
  struct Gathered {
    Leak leak;
    std::map<std::string, double> holders;
  };
  // Stacks that differ only in their callers are one leak to whoever must mend it.
  std::map<std::tuple<std::string, std::string, bool>, Gathered> rows;
  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    const Leak leak = describe_leak(profile, key.stack);
    Gathered& row =
        rows.try_emplace({leak.type, leak.made_at, leak.is_examined}, Gathered{leak}).first->second;
    const Labels& labels = profile.labels(key.labels);
    row.leak.amount += amount;
    if (const auto age = labels.find(age_label); age != labels.end())
      row.leak.age_ns +=
          amount.value * static_cast<double>(parse_unsigned(age->second).value_or(0)) * ns_per_ms;
    if (const auto holder = labels.find(holder_label); holder != labels.end())
      row.holders[holder->second] += amount.value;
  }
  std::vector<Leak> leaks;
  for (auto& [key, row] : rows) {
    Leak& leak = leaks.emplace_back(std::move(row.leak));
    leak.age_ns /= std::max(leak.amount.value, 1.0);
    if (const uint64_t duration_ns = accrual_ns(profile.info); duration_ns > 0)
      leak.per_second = leak.amount.value * ns_per_second / static_cast<double>(duration_ns);
    if (!row.holders.empty())
      leak.held_by = printable(
          std::ranges::max_element(row.holders, {}, [](const auto& each) { return each.second; })->first);
  }
  std::ranges::stable_sort(leaks, std::greater(),
                           [](const Leak& leak) { return std::pair(leak.is_examined, leak.amount.value); });
  std::array<size_t, 2> seen{};
  std::erase_if(leaks, [&](const Leak& leak) { return count > 0 && ++seen[leak.is_examined] > count; });
  return leaks;
}

}  // namespace clrprobe
