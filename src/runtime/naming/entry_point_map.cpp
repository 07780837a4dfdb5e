#include "runtime/naming/entry_point_map.h"

#include <array>

namespace clrprobe {
namespace {

struct EntryBucket {
  std::array<uint64_t, 4> keys;
  std::array<uint64_t, 4> values;
};

constexpr uint32_t max_entry_buckets = 1 << 18;
constexpr uint64_t bucket_overflowed = uint64_t{1} << 63;

}  // namespace

// The place of a first bucket holds the count.
EntryPointMap::EntryPointMap(const RuntimeMemory& runtime, uint64_t buckets)
    : runtime_(runtime),
      first_bucket_(buckets + sizeof(EntryBucket)),
      bucket_count_(runtime.field<uint32_t>(buckets, 0)) {
  if (bucket_count_ < 2 || bucket_count_ > max_entry_buckets) bucket_count_ = 0;
}

uint64_t EntryPointMap::method_at(uint64_t entry_point) const {
  constexpr uint32_t max_probes = 64;
  if (bucket_count_ == 0) return 0;
  auto hash = static_cast<uint32_t>(entry_point >> 2);
  const uint32_t step = 1 + (static_cast<uint32_t>(entry_point >> 5) + 1) % (bucket_count_ - 1);
  for (uint32_t probe = 0; probe < std::min(bucket_count_, max_probes); ++probe, hash += step) {
    const auto bucket =
        runtime_.field<EntryBucket>(first_bucket_, hash % bucket_count_ * sizeof(EntryBucket));
    for (size_t slot = 0; slot < bucket.keys.size(); ++slot) {
      if (bucket.keys[slot] == entry_point) return bucket.values[slot] << 1;
    }
    if ((bucket.values[0] & bucket_overflowed) == 0) break;
  }
  return 0;
}

std::vector<uint64_t> EntryPointMap::entry_points() const {
  constexpr uint64_t deleted_key = 1;
  std::vector<uint64_t> keys;
  for (const EntryBucket& bucket : runtime_.array<EntryBucket>(first_bucket_, bucket_count_)) {
    for (const uint64_t key : bucket.keys) {
      if (key > deleted_key) keys.push_back(key);
    }
  }
  return keys;
}

}  // namespace clrprobe
