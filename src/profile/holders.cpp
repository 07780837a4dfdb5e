#include "profile/holders.h"

#include <fmt/format.h>
#include <algorithm>
#include <queue>

#include "profile/markers.h"

namespace clrprobe {
namespace {

// A path goes on into a part that has this much of the whole.
constexpr double leading_part = 0.5;
// A holder is split where its second part is worth a line of its own.
constexpr double least_split_of_heap = 0.02;
constexpr double least_split_of_holder = 0.2;

std::string with_commas(double count) {
  std::string digits = fmt::format("{:.0f}", count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

// "System.Collections.Generic.Dictionary<K, V>._entries" becomes "Dictionary<…>._entries".
std::string short_step(const std::string& step) {
  std::string plain;
  int depth = 0;
  for (const char c : step) {
    depth -= c == '>' && depth > 0;
    if (depth == 0) plain += c;
    // A name that the compiler made begins with the bracket.
    if (c == '<' && (depth > 0 || (plain.size() > 1 && plain[plain.size() - 2] != '.')) && depth++ == 0)
      plain += "…";
  }
  if (plain.starts_with('[') || plain.starts_with("static ") || plain.starts_with("thread static "))
    return plain;
  const size_t remark = plain.find(" (");
  const bool has_member = remark == std::string::npos || plain.compare(remark, 7, " (event") == 0;
  size_t start = plain.rfind('.', remark);
  if (has_member && start != std::string::npos && start > 0) start = plain.rfind('.', start - 1);
  // A closure or a state machine is known by its method.
  for (int names = 0;
       names < 2 && start != std::string::npos && start > 0 && (names > 0 || plain[start + 1] == '{');
       ++names)
    start = plain.rfind('.', start - 1);
  return plain.substr(start + 1);
}

}  // namespace

PathTeller::PathTeller(const Profile& snapshot) : snapshot_(snapshot) {
  // The delegates under the marker are of the type of the one above it, which is the only one if none are.
  std::map<std::pair<StackId, FrameId>, double> counts;
  for (const auto& [key, amount] : snapshot.samples())
    counts[{snapshot.caller(key.stack), snapshot.leaf(key.stack)}] += amount.count;
  for (const auto& [place, count] : counts) {
    const auto [path, type] = place;
    if (path != empty_stack && snapshot.frame(snapshot.leaf(path)).name == event_handlers_marker &&
        counts.contains({snapshot.caller(path), type}))
      handlers_[path] += count;
  }
}

std::vector<std::string> PathTeller::steps(StackId path) const {
  std::vector<std::string> result;
  std::string remark;
  for (; path != empty_stack; path = snapshot_.caller(path)) {
    const Frame& frame = snapshot_.frame(snapshot_.leaf(path));
    if (frame.name == event_handlers_marker) {
      remark = handlers_.contains(path)
                   ? fmt::format(" (event, {} handlers)", with_commas(handlers_.at(path)))
                   : " (event)";
    } else if (frame.name != delegate_marker) {
      result.insert(result.begin(), frame_label(frame) + std::exchange(remark, ""));
    }
  }
  return result;
}

std::string path_text(const std::vector<std::string>& steps) {
  std::string text;
  for (const std::string& step : steps) text += (text.empty() ? "" : " → ") + short_step(step);
  return text;
}

std::vector<Holder> biggest_holders(const Profile& snapshot, size_t count) {
  struct Node {
    double bytes = 0;
    double objects = 0;
    std::vector<StackId> parts;
  };
  std::vector<Node> nodes(snapshot.stack_count());
  for (const auto& [key, amount] : snapshot.samples()) {
    nodes[key.stack].bytes += amount.value;
    nodes[key.stack].objects += amount.count;
  }
  for (auto id = static_cast<StackId>(nodes.size() - 1); id != empty_stack; --id) {
    Node& holder = nodes[snapshot.caller(id)];
    holder.bytes += nodes[id].bytes;
    holder.objects += nodes[id].objects;
    if (nodes[id].bytes > 0) holder.parts.push_back(id);
  }
  const auto is_type = [&](StackId id) { return snapshot.frame(snapshot.leaf(id)).kind == FrameKind::Type; };
  std::priority_queue<std::pair<double, StackId>> waiting;
  const auto wait_for_parts = [&](StackId id) {
    for (const StackId part : nodes[id].parts) waiting.emplace(nodes[part].bytes, part);
  };
  wait_for_parts(empty_stack);

  const PathTeller teller(snapshot);
  std::vector<Holder> holders;
  while (!waiting.empty() && holders.size() < count) {
    const auto [bytes, first] = waiting.top();
    waiting.pop();
    if (snapshot.frame(snapshot.leaf(first)).name == untraced_marker) continue;
    StackId last = first;
    bool is_split = false;
    while (!nodes[last].parts.empty() && !is_split) {
      std::vector<StackId>& parts = nodes[last].parts;
      std::ranges::sort(parts, std::greater(), [&](StackId id) { return std::pair(nodes[id].bytes, id); });
      const double second =
          parts.size() > 1 && !is_type(parts[0]) && !is_type(parts[1]) ? nodes[parts[1]].bytes : 0;
      is_split =
          snapshot.frame(snapshot.leaf(last)).name == several_roots_marker ||
          (second > least_split_of_heap * nodes[empty_stack].bytes && second > least_split_of_holder * bytes);
      if (is_split || nodes[parts[0]].bytes < leading_part * nodes[last].bytes) break;
      last = parts[0];
    }
    if (is_split) {
      wait_for_parts(last);
    } else if (is_type(last)) {
      holders.push_back({teller.steps(snapshot.caller(last)),
                         frame_label(snapshot.frame(snapshot.leaf(last))),
                         {bytes, nodes[first].objects}});
    } else {
      holders.push_back({teller.steps(last), "", {bytes, nodes[first].objects}});
    }
  }
  return holders;
}

}  // namespace clrprobe
