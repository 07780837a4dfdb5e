#include "heap/late_objects.h"

#include <unordered_set>

namespace clrprobe {

// 0 unless an object starts there.
uint64_t LateObjects::size_at(uint64_t address) {
  const auto start = address % 8 == 0 ? memory_.read<std::array<uint64_t, 2>>(address) : std::nullopt;
  const TypeIndex type = start ? types_.find((*start)[0]) : no_type;
  return type == no_type ? 0 : (types_[type].size_with((*start)[1]) + 7) / 8 * 8;
}

void LateObjects::fetch(std::vector<uint64_t> addresses, Positions& positions,
                        const std::function<bool()>& have_stayed) {
  if (addresses.empty() || tries_ == max_objects || !have_stayed()) return;
  ObjectWalker walker(types_, 2 * max_bytes);
  std::unordered_set<uint64_t> seen;
  std::vector<GcRegion> found;
  for (size_t next = 0; next < addresses.size() && tries_ < max_objects; ++next) {
    const uint64_t address = addresses[next];
    if (positions.place_of(address).position != Positions::none || !seen.insert(address).second) continue;
    ++tries_;
    const uint64_t size = size_at(address);
    if (size == 0 || size > max_bytes - copy_.size()) continue;
    copy_.add(memory_, address, size);
    walker.walk(copy_, found.emplace_back(GcRegion{address, address + size}), [&](const HeapObject& object) {
      walker.visit_references(object, [&](uint64_t, uint64_t value) {
        if (value != 0) addresses.push_back(value);
      });
    });
  }
  if (!have_stayed()) return;
  positions.append(found);
  regions_.insert(regions_.end(), found.begin(), found.end());
}

}  // namespace clrprobe
