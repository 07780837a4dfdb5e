#include "heap/positions.h"

#include <bit>
#include "heap/heap_limit.h"

namespace clrprobe {

void Positions::append(const std::vector<GcRegion>& in_reading_order) {
  const auto old_count = std::ssize(spans_);
  for (const GcRegion& region : in_reading_order) {
    spans_.push_back({region.start, region.end - region.start, count_, region.is_young()});
    count_ += (region.end - region.start + 7) / 8;
    if (count_ >= none) throw HeapLimit("the heap is larger than 32 GB");
  }
  const auto by_start = [](const Span& a, const Span& b) { return a.start < b.start; };
  std::sort(spans_.begin() + old_count, spans_.end(), by_start);
  std::inplace_merge(spans_.begin(), spans_.begin() + old_count, spans_.end(), by_start);
}

bool Positions::find_span(uint64_t address) {
  const auto after = std::ranges::upper_bound(spans_, address, {}, &Span::start);
  if (after == spans_.begin() || address - (after - 1)->start >= (after - 1)->bytes) return false;
  latest_ = *(after - 1);
  return true;
}

void Positions::index() {
  constexpr uint64_t objects_per_bucket = 4;
  bucket_shift_ = std::min<uint32_t>(std::bit_width(count_ * objects_per_bucket / (starts_.size() + 1)), 31);
  first_in_bucket_.resize((count_ >> bucket_shift_) + 2);
  NodeId object = 0;
  for (uint64_t bucket = 0; bucket < first_in_bucket_.size(); ++bucket) {
    while (object < starts_.size() && starts_[object] < bucket << bucket_shift_) ++object;
    first_in_bucket_[bucket] = object;
  }
}

NodeId Positions::object_before(uint32_t position) const {
  if (position >= count_) return no_node;
  const uint32_t bucket = position >> bucket_shift_;
  const auto after = std::upper_bound(starts_.begin() + first_in_bucket_[bucket],
                                      starts_.begin() + first_in_bucket_[bucket + 1], position);
  return static_cast<NodeId>(after - starts_.begin()) - 1;
}

}  // namespace clrprobe
