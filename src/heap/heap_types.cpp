#include "heap/heap_types.h"

#include <algorithm>
#include <utility>

#include "runtime/naming/fields.h"
#include "runtime/naming/type_system.h"

namespace clrprobe {
namespace {

// Words that turn out to be no MethodTable count too.
constexpr size_t max_tables_tried = 1'000'000;
constexpr size_t max_series = 4'000'000;

// MethodTable flags, from vm/methodtable.h.
constexpr uint32_t component_size_flag = 0x80000000;
constexpr uint32_t references_flag = 0x01000000;

}  // namespace

// CGCDesc (gc/gcdesc.h) lies just below the MethodTable, and grows downwards.
std::optional<HeapType> HeapTypes::read(uint64_t table) {
  const auto flags = runtime_.field<uint32_t>(table, runtime_.layout.type_flags);
  HeapType type{.table = table,
                .base_size = runtime_.field<uint32_t>(table, runtime_.layout.type_base_size),
                .component_size = flags & component_size_flag ? flags & 0xffff : 0};
  if (type.base_size < least_object_bytes - 2) return std::nullopt;
  if (canonical_table(runtime_, table) == 0 && !is_continuation_type(runtime_, table)) {
    type.is_free_space = type.component_size == 1 && type.base_size == least_object_bytes &&
                         runtime_.pointer(table, runtime_.layout.type_parent) == 0;
    return type.is_free_space ? std::optional(type) : std::nullopt;
  }
  const int64_t count = flags & references_flag ? runtime_.field<int64_t>(table - 8, 0) : 0;
  const uint64_t magnitude = count < 0 ? -static_cast<uint64_t>(count) : count;
  if (magnitude > max_series - series_so_far_) return std::nullopt;
  series_so_far_ += magnitude;
  if (count >= 0) {
    for (const auto& [length, offset] :
         runtime_.array<std::array<int64_t, 2>>(table - 8 - 16 * magnitude, magnitude))
      type.series.push_back({static_cast<uint64_t>(offset), length});
    std::ranges::sort(type.series, {}, &HeapType::Series::offset);
    return type;
  }
  type.repeats = true;
  uint64_t offset = runtime_.pointer(table - 16);
  const auto runs = runtime_.array<std::array<uint32_t, 2>>(table - 16 - 8 * magnitude, magnitude);
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    type.series.push_back({offset, int64_t{8} * (*run)[0]});
    offset += uint64_t{8} * (*run)[0] + (*run)[1];
  }
  // Each element then costs no more work than it has words.
  return type.component_size >= 8 * magnitude ? std::optional(type) : std::nullopt;
}

TypeIndex HeapTypes::learn(uint64_t table) {
  if (used_slots_ == max_tables_tried) return no_type;
  if (2 * ++used_slots_ > slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.table != 0) slot_of(slot.table) = slot;
    }
  }
  auto type = read(table);
  if (type && !type->repeats && 8 * type->series.size() > type->base_size) type.reset();
  const TypeIndex index = type ? static_cast<TypeIndex>(types_.size()) : no_type;
  if (type) types_.push_back(*std::move(type));
  slot_of(table) = {table, index};
  return index;
}

}  // namespace clrprobe
