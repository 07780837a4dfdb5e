#pragma once

#include <map>

#include "runtime/naming/fields.h"

namespace clrprobe {

// Reads the fields of live objects by name. One that is missing reads as zero.
class ObjectReader {
 public:
  explicit ObjectReader(ManagedState& state) : state_(state) {}

  uint64_t type_of(uint64_t object) const { return state_.runtime.pointer(object) & ~uint64_t{7}; }

  // The name must outlive the reader.
  template <typename T = uint64_t>
  T field(uint64_t object, std::string_view name) {
    return state_.runtime.field<T>(object, offset_in(type_of(object), name));
  }

  uint32_t offset_in(uint64_t table, std::string_view name) {
    constexpr size_t max_known = 100'000;
    if (offsets_.size() == max_known) offsets_.clear();
    const auto [entry, is_new] = offsets_.try_emplace({table, name});
    if (is_new) entry->second = instance_field_offset(state_, table, name).value_or(RuntimeLayout::absent);
    return entry->second;
  }

  // Of an array of references.
  std::vector<uint64_t> elements(uint64_t array, uint32_t max_count) const {
    constexpr uint32_t length_offset = 8;
    constexpr uint32_t first_offset = 16;
    return state_.runtime.array<uint64_t>(
        array + first_offset, std::min(state_.runtime.field<uint32_t>(array, length_offset), max_count));
  }

 private:
  ManagedState& state_;
  std::map<std::pair<uint64_t, std::string_view>, uint32_t> offsets_;
};

}  // namespace clrprobe
