#include "profile/method_changes.h"

#include <algorithm>
#include <set>

#include "profile/method_rows.h"

namespace clrprobe {
namespace {

using ChangesByName = std::map<std::string, MethodChange>;
using LinePairs = std::vector<std::pair<const LineRow*, const LineRow*>>;

// The share of a method's own change that a move must account for.
constexpr double nearly_all_of_change = 0.75;

class LineMatcher {
 public:
  LineMatcher(const Profile& before, const Profile& after) : before_(before), after_(after) {}

  // An edit shifts runs of lines, so those that do the same work are paired by the shift that fits most.
  std::vector<LineChange> operator()(const MethodRow& earlier, const MethodRow& later) {
    old_ = pointers_to(earlier.lines);
    new_ = pointers_to(later.lines);
    std::vector<LineChange> changes;
    const auto add = [&](const LineRow* from, const LineRow* to) {
      const LineRow& line = to ? *to : *from;
      changes.push_back({line.line, from && from->line != line.line ? from->line : "", line.work.text(),
                         Change::between(from ? from->amount : Amount(), to ? to->amount : Amount())});
      std::erase(old_, from);
      std::erase(new_, to);
    };
    for (LinePairs pairs; !(pairs = best_run()).empty();) {
      for (const auto& [from, to] : pairs) add(from, to);
    }
    while (!new_.empty()) {
      const auto same = std::ranges::find(old_, new_.front()->line, &LineRow::line);
      add(same == old_.end() ? nullptr : *same, new_.front());
    }
    while (!old_.empty()) add(old_.front(), nullptr);
    std::ranges::stable_sort(changes, std::greater(),
                             [](const LineChange& each) { return std::abs(each.change.delta()); });
    return changes;
  }

 private:
  static std::vector<const LineRow*> pointers_to(const std::vector<LineRow>& lines) {
    constexpr size_t most_lines = 64;
    std::vector<const LineRow*> pointers;
    for (size_t i = 0; i < std::min(lines.size(), most_lines); ++i) pointers.push_back(&lines[i]);
    return pointers;
  }

  LinePairs best_run() const {
    std::map<int64_t, LinePairs> by_shift;
    for (const LineRow* from : old_) {
      for (const LineRow* to : new_) {
        const int64_t earlier = from->frame ? before_.frame(*from->frame).line : 0;
        const int64_t later = to->frame ? after_.frame(*to->frame).line : 0;
        if (earlier != 0 && later != 0 && from->work.largest() == to->work.largest())
          by_shift[later - earlier].emplace_back(from, to);
      }
    }
    const auto best = std::ranges::max_element(
        by_shift, {}, [](const auto& run) { return std::pair(run.second.size(), -std::abs(run.first)); });
    return best == by_shift.end() ? LinePairs() : best->second;
  }

  const Profile& before_;
  const Profile& after_;
  std::vector<const LineRow*> old_;
  std::vector<const LineRow*> new_;
};

// How much a method gained that its callees lost, or the other way round.
double traded_with_callees(const MethodChange& method) {
  const double of_callees = method.with_callees.delta() - method.itself.delta();
  if (!method.itself.is_real() || of_callees * method.itself.delta() >= 0) return 0;
  return std::min(std::abs(of_callees), std::abs(method.itself.delta()));
}

// For each method: how its own cost changed under the nearest caller that traded with its callees.
using ChangesUnderCallers = std::map<std::string, std::map<std::string, double>>;

void add_costs_under_traders(const Profile& profile, double sign, Scope scope, const ChangesByName& methods,
                             ChangesUnderCallers& changes) {
  std::vector<const MethodChange*> of_frames;
  of_frames.reserve(profile.frame_count());
  for (FrameId id = 0; id < profile.frame_count(); ++id) {
    const auto method = methods.find(method_name(profile.frame(id)));
    of_frames.push_back(method == methods.end() ? nullptr : &method->second);
  }
  for (const auto& [key, amount] : profile.samples()) {
    StackId stack = charge_of(profile, key.stack, scope).payer;
    const MethodChange* payer = stack == empty_stack ? nullptr : of_frames[profile.leaf(stack)];
    for (; payer && payer->itself.is_real() && stack != empty_stack; stack = profile.caller(stack)) {
      const MethodChange* caller = of_frames[profile.leaf(stack)];
      if (!caller || traded_with_callees(*caller) == 0 || caller->itself.delta() * payer->itself.delta() >= 0)
        continue;
      changes[payer->name][caller->name] += sign * amount.value;
      break;
    }
  }
}

void find_moves(const Profile& before, const Profile& after, Scope scope, ChangesByName& methods) {
  ChangesUnderCallers changes;
  add_costs_under_traders(before, -1, scope, methods, changes);
  add_costs_under_traders(after, 1, scope, methods, changes);
  std::map<std::string, double> largest_trades;
  const auto pair_up = [&](MethodChange& one, const MethodChange& other, double value) {
    if (value <= largest_trades[one.name]) return;
    largest_trades[one.name] = value;
    one.partner = other.name;
  };
  for (const auto& [name, callers] : changes) {
    MethodChange& callee = methods[name];
    double moved = 0;
    for (const auto& [caller_name, change] : callers) {
      MethodChange& caller = methods[caller_name];
      const double part = change * traded_with_callees(caller) /
                          std::abs(caller.with_callees.delta() - caller.itself.delta());
      moved += part;
      pair_up(callee, caller, std::abs(part));
      pair_up(caller, callee, std::abs(part));
    }
    if (moved / callee.itself.delta() >= nearly_all_of_change) callee.verdict = MethodChange::Verdict::Moved;
  }
  for (auto& [name, method] : methods) {
    if (!method.partner.empty() && method.verdict != MethodChange::Verdict::Itself &&
        traded_with_callees(method) >= nearly_all_of_change * std::abs(method.itself.delta()))
      method.verdict = MethodChange::Verdict::Moved;
    if (method.verdict != MethodChange::Verdict::Moved) method.partner.clear();
  }
}

MethodChange::Verdict verdict_of(const MethodChange& method) {
  if (!method.with_callees.is_real()) return MethodChange::Verdict::Chance;
  const bool has_part =
      method.itself.is_real() && method.itself.delta() / method.with_callees.delta() >= 0.25;
  return has_part ? MethodChange::Verdict::Itself : MethodChange::Verdict::Callees;
}

}  // namespace

std::vector<MethodChange> method_changes(const Profile& before, const Profile& after, Scope scope) {
  std::map<std::string, std::pair<MethodRow, MethodRow>> pairs;
  for (MethodRow& row : method_rows(before, scope)) pairs[row.name].first = row;
  for (MethodRow& row : method_rows(after, scope)) pairs[row.name].second = row;
  LineMatcher match_lines(before, after);
  ChangesByName methods;
  for (const auto& [name, rows] : pairs) {
    const auto& [earlier, later] = rows;
    MethodChange& method = methods[name] = {name, Change::between(earlier.with_callees, later.with_callees),
                                            Change::between(earlier.amount, later.amount)};
    method.verdict = verdict_of(method);
    method.lines = match_lines(earlier, later);
  }
  find_moves(before, after, scope, methods);

  std::vector<MethodChange> result;
  result.reserve(methods.size());
  for (auto& [name, method] : methods) result.push_back(std::move(method));
  std::ranges::stable_sort(result, {}, [](const MethodChange& each) {
    const bool is_move = each.verdict == MethodChange::Verdict::Moved;
    return std::pair(each.verdict, -std::abs((is_move ? each.itself : each.with_callees).delta()));
  });
  return result;
}

}  // namespace clrprobe
