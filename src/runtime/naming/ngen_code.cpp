#include "runtime/naming/ngen_code.h"

#include <array>

namespace clrprobe {
namespace {

// NGenLayoutInfo in vm/ceeload.h of 2.1. Code comes in three groups: hot, unprofiled and cold.
struct NgenLayout {
  std::array<uint64_t, 6> code_sections;
  std::array<uint64_t, 3> functions;
  std::array<uint32_t, 3> function_counts;
  std::array<uint64_t, 2> method_rvas;  // One per function; 0 for a funclet.
  uint64_t lookup_table;
  uint64_t lookup_table_size;
  uint64_t cold_map;  // Per cold function, the RVA of its hot RUNTIME_FUNCTION and a size; 0 for a funclet.
};

constexpr size_t cold_group = 2;
constexpr uint32_t max_ngen_funclets = 512;

class NgenImage {
 public:
  NgenImage(const RuntimeMemory& runtime, const CodeRange& range)
      : runtime_(runtime),
        base_(range.begin),
        layout_(
            runtime.field<NgenLayout>(runtime.pointer(range.owner, runtime.layout.module_ngen_layout), 0)) {}

  bool is_valid() const { return layout_.functions[1] != 0; }

  RuntimeFunctions functions(size_t group) const {
    return {Region(runtime_.memory, layout_.functions[group],
                   layout_.function_counts[group] * sizeof(RuntimeFunctionEntry)),
            runtime_.memory, base_};
  }

  uint32_t owner_rva(size_t group, uint32_t index) const {
    return group == cold_group ? runtime_.field<uint32_t>(layout_.cold_map, 8 * index)
                               : runtime_.field<uint32_t>(layout_.method_rvas[group], 4 * index) & ~1U;
  }

  std::optional<CodeBody> body_in(size_t group, uint64_t offset) const {
    const RuntimeFunctions table = functions(group);
    const auto index = table.find(offset);
    if (!index) return std::nullopt;
    uint32_t first = *index;
    uint32_t last = *index;
    while (first > 0 && *index - first < max_ngen_funclets && owner_rva(group, first) == 0) --first;
    while (last + 1 < table.count() && last - *index < max_ngen_funclets && owner_rva(group, last + 1) == 0) {
      ++last;
    }
    return CodeBody{.method = method_of(group, owner_rva(group, first)),
                    .start = base_ + table.at(first).begin,
                    .size = table.at(last).end - table.at(first).begin,
                    .precompiled = true,
                    .ngen = true,
                    .base = base_,
                    .function = table.at(*index),
                    .funclet = first != *index};
  }

  void add_entry_points(size_t group, std::vector<uint64_t>& starts) const {
    constexpr uint32_t max_functions = 1 << 17;
    const uint32_t count = std::min(layout_.function_counts[group], max_functions);
    const auto table = runtime_.array<RuntimeFunctionEntry>(layout_.functions[group], count);
    const auto owners = runtime_.array<uint32_t>(layout_.method_rvas[group], table.size());
    for (size_t index = 0; index < owners.size(); ++index) {
      if ((owners[index] & ~1U) != 0) starts.push_back(base_ + table[index].begin);
    }
  }

 private:
  uint64_t method_of(size_t group, uint32_t owner) const {
    if (owner == 0) return 0;
    if (group != cold_group) return base_ + owner;
    const uint32_t hot_begin = runtime_.field<RuntimeFunctionEntry>(base_, owner).begin;
    for (size_t hot_group = 0; hot_group < cold_group; ++hot_group) {
      if (const auto hot = body_in(hot_group, hot_begin)) return hot->method;
    }
    return 0;
  }

  const RuntimeMemory& runtime_;
  uint64_t base_;
  NgenLayout layout_;
};

}  // namespace

std::optional<CodeBody> ngen_body_at(const RuntimeMemory& runtime, const CodeRange& range, uint64_t address) {
  const NgenImage image(runtime, range);
  if (!image.is_valid()) return std::nullopt;
  for (size_t group = 0; group <= cold_group; ++group) {
    if (const auto body = image.body_in(group, address - range.begin)) return body;
  }
  return CodeBody{.stub = StubKind::Other, .precompiled = true};
}

std::vector<uint64_t> ngen_entry_points(const RuntimeMemory& runtime, const CodeRange& range) {
  const NgenImage image(runtime, range);
  std::vector<uint64_t> starts;
  for (size_t group = 0; group < cold_group; ++group) {
    image.add_entry_points(group, starts);
  }
  return starts;
}

}  // namespace clrprobe
