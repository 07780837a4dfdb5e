#include "runtime/naming/code_ranges.h"

#include <set>

namespace clrprobe {
namespace {

constexpr size_t max_range_sections = 8192;
constexpr size_t max_fragment_chain = 128;
constexpr int range_map_levels = 5;
constexpr size_t range_map_fan_out = 256;

// Bit 0 of a pointer in the map marks collectible code.
uint64_t untagged(uint64_t pointer) {
  return pointer & ~uint64_t{1};
}

CodeRange read_range(const RuntimeMemory& runtime, uint64_t section) {
  constexpr uint32_t collectible = 1;
  constexpr uint32_t code_heap = 2;
  constexpr uint32_t stub_list = 4;  // While ranges were a list, it meant ReadyToRun.
  const RuntimeLayout& layout = runtime.layout;
  const auto flags = runtime.field<uint32_t>(section, layout.range_flags);
  CodeRange range{.begin = runtime.pointer(section, layout.range_begin),
                  .end = runtime.pointer(section, layout.range_end),
                  .collectible = (flags & collectible) != 0};
  if (flags & code_heap) {
    range.owner = runtime.pointer(section, layout.range_heap);
  } else if ((flags & stub_list) && !layout.ranges_are_a_list) {
    range.kind = CodeRange::Kind::Stubs;
    range.owner = runtime.pointer(section, layout.range_stub_list);
  } else {
    range.kind = CodeRange::Kind::Precompiled;
    range.owner = runtime.pointer(section, layout.range_module);
  }
  return range;
}

// The list runs from high addresses to low ones, so one that does not is damaged or a cycle.
template <typename Visit>
void walk_range_list(const RuntimeMemory& runtime, uint64_t root, Visit wants_more) {
  uint64_t previous_begin = UINT64_MAX;
  uint64_t section = runtime.pointer(root);
  for (size_t count = 0; section != 0 && count < max_range_sections; ++count) {
    const uint64_t begin = runtime.pointer(section, runtime.layout.range_begin);
    if (begin >= previous_begin || !wants_more(section, begin)) return;
    previous_begin = begin;
    section = runtime.pointer(section, runtime.layout.range_next);
  }
}

struct RangeMapWalk {
  const RuntimeMemory& runtime;
  std::set<uint64_t> sections;
  size_t steps_left = 1 << 18;

  void visit(uint64_t node, int levels_below) {
    if (levels_below == 0) return visit_fragments(node);
    for (const uint64_t child : runtime.array<uint64_t>(node, range_map_fan_out)) {
      if (child == 0 || steps_left == 0) continue;
      --steps_left;
      visit(untagged(child), levels_below - 1);
    }
  }

  void visit_fragments(uint64_t fragment) {
    for (; fragment != 0 && steps_left > 0 && sections.size() < max_range_sections; --steps_left) {
      sections.insert(runtime.pointer(fragment, runtime.layout.fragment_range));
      fragment = untagged(runtime.pointer(fragment, runtime.layout.fragment_next));
    }
  }
};

}  // namespace

std::optional<CodeRange> find_code_range(const RuntimeMemory& runtime, uint64_t root, uint64_t address) {
  if (runtime.layout.ranges_are_a_list) {
    CodeRange range;
    walk_range_list(runtime, root, [&](uint64_t section, uint64_t begin) {
      if (begin <= address) range = read_range(runtime, section);
      return begin > address;
    });
    return range.contains(address) ? std::optional(range) : std::nullopt;
  }
  uint64_t node = root;
  for (int level = range_map_levels; level > 0; --level) {
    node = untagged(runtime.pointer(node, 8 * ((address >> (9 + 8 * level)) % range_map_fan_out)));
  }
  for (size_t count = 0; node != 0 && count < max_fragment_chain; ++count) {
    const CodeRange range = read_range(runtime, runtime.pointer(node, runtime.layout.fragment_range));
    if (range.contains(address)) return range;
    node = untagged(runtime.pointer(node, runtime.layout.fragment_next));
  }
  return std::nullopt;
}

std::vector<CodeRange> list_code_ranges(const RuntimeMemory& runtime, uint64_t root) {
  RangeMapWalk walk{runtime};
  if (runtime.layout.ranges_are_a_list) {
    walk_range_list(runtime, root,
                    [&](uint64_t section, uint64_t) { return walk.sections.insert(section).second; });
  } else {
    walk.visit(root, range_map_levels);
  }
  std::vector<CodeRange> ranges;
  for (const uint64_t section : walk.sections) {
    const CodeRange range = read_range(runtime, section);
    if (range.begin < range.end) ranges.push_back(range);
  }
  return ranges;
}

}  // namespace clrprobe
