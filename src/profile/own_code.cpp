#include "profile/own_code.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace clrprobe {
namespace {

const std::string& largest_of(const std::map<std::string, double>& values) {
  return std::ranges::max_element(values, {}, [](const auto& each) { return each.second; })->first;
}

}  // namespace

Place place_of(const StackTable& table, StackId stack) {
  Place place;
  for (; stack != empty_stack; stack = table.caller(stack)) {
    const Frame& frame = table.frame(table.leaf(stack));
    if (frame.kind == FrameKind::Endpoint && frame.name.size() > 2)
      place.endpoint = printable(frame.name.substr(1, frame.name.size() - 2));
    if (place.is_own || !frame.is_in(Stacks::Logical) || !is_managed(frame.kind)) continue;
    place.is_own = frame.is_own();
    if (place.is_own || place.method.empty()) place.method = method_label(frame);
  }
  if (place.method.empty()) place.method = "[native code]";
  return place;
}

std::vector<PlaceRow> rows_by_place(const Profile& profile, bool by_method, std::optional<Heap> only_heap) {
  struct Gathered {
    PlaceRow row;
    std::map<std::string, double> lines, endpoints, types;
  };
  std::map<std::string, Gathered> gathered;
  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    if (only_heap.value_or(key.heap) != key.heap || key.stack == empty_stack) continue;
    const Place place = place_of(profile, key.stack);
    const Frame& leaf = profile.frame(profile.leaf(key.stack));
    Gathered& each = gathered[by_method ? place.method.substr(0, place.method.rfind(" (")) : place.method];
    each.row.place.is_own = place.is_own;
    each.row.amount += amount;
    each.lines[place.method] += amount.value;
    each.endpoints[place.endpoint] += amount.value;
    each.types[leaf.kind == FrameKind::Type ? frame_label(leaf) : ""] += amount.value;
  }
  std::vector<PlaceRow> rows;
  rows.reserve(gathered.size());
  for (const auto& [name, each] : gathered)
    rows.push_back({{largest_of(each.lines), largest_of(each.endpoints), each.row.place.is_own},
                    largest_of(each.types),
                    each.row.amount});
  std::ranges::stable_sort(rows, std::greater(), [](const PlaceRow& row) { return row.amount.value; });
  return rows;
}

}  // namespace clrprobe
