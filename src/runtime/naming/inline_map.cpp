#include "runtime/naming/inline_map.h"

#include <algorithm>

#include "runtime/naming/jit_heap.h"
#include "runtime/naming/type_system.h"

namespace clrprobe {
namespace {

constexpr size_t max_inline_pairs = 1'000'000;

// SHash, in inc/shash.h.
struct InlineTable {
  uint64_t entries;
  uint32_t size, count;
};

// The inliners follow, up to the first null.
struct InlineEntry {
  uint64_t virtual_table;
  uint32_t capacity;
  uint64_t inlinee;
};

}  // namespace

// None unless it is a consistent table.
std::vector<uint64_t> InlineMap::entries_at(const RuntimeMemory& runtime, uint64_t table) const {
  constexpr uint32_t max_size = 1 << 18;
  // Entries are added while it is read.
  constexpr size_t leeway = 16;
  const auto [address, size, count] = runtime.field<InlineTable>(table, table_offset_);
  if (count == 0 || count > size || size > max_size) return {};
  std::vector<uint64_t> entries = runtime.array<uint64_t>(address, size);
  std::erase_if(entries, [](uint64_t entry) { return entry == 0 || entry == UINT64_MAX; });
  if (entries.size() - count > leeway) entries.clear();
  return entries;
}

// The map begins with the module's LoaderAllocator, and the core library's has an entry for one of its own
// methods.
void InlineMap::find_offsets(const RuntimeMemory& runtime, uint64_t core_library) {
  constexpr uint32_t last_table_offset = 64;
  const auto words = runtime.array<uint64_t>(core_library, RuntimeMemory::module_words);
  for (size_t i = 0; i < words.size(); ++i) {
    const uint64_t allocator = runtime.pointer(words[i]);
    if (allocator == 0 || std::ranges::count(words, allocator) == 0) continue;
    for (table_offset_ = 8; table_offset_ <= last_table_offset; table_offset_ += 8) {
      const auto entries = entries_at(runtime, words[i]);
      const auto method = entries.empty()
                              ? std::nullopt
                              : read_method(runtime, runtime.field<InlineEntry>(entries.front(), 0).inlinee);
      const auto type = method ? read_type(runtime, method->type) : std::nullopt;
      if (!type || type->module != core_library) continue;
      map_offset_ = 8 * i;
      return;
    }
  }
}

void InlineMap::read(ManagedState& state, std::set<uint64_t> modules) {
  constexpr uint32_t max_inliners = 1 << 16;
  const RuntimeMemory& runtime = state.runtime;
  compiled_.clear();
  inlinees_.clear();
  for (const CodeRange& range : state.code.ranges()) {
    if (range.collectible) continue;
    if (range.kind == CodeRange::Kind::Precompiled) modules.insert(range.owner);
    if (range.kind == CodeRange::Kind::JitHeap)
      compiled_.emplace_back(range.begin, JitHeap(runtime, range).used_end());
  }
  if (map_offset_ == RuntimeLayout::absent) find_offsets(runtime, state.core_library);
  size_t words = 0;
  for (const uint64_t module : modules) {
    for (const uint64_t address : entries_at(runtime, runtime.pointer(module, map_offset_))) {
      const auto entry = runtime.field<InlineEntry>(address, 0);
      if (entry.capacity > max_inliners || (words += entry.capacity + 1) > max_inline_pairs) continue;
      for (const uint64_t inliner : runtime.array<uint64_t>(address + sizeof entry, entry.capacity)) {
        if (inliner == 0) break;
        inlinees_[inliner].push_back(entry.inlinee);
      }
    }
  }
}

std::span<const uint64_t> InlineMap::inlinees_of(uint64_t method) const {
  const auto found = inlinees_.find(method);
  return found == inlinees_.end() ? std::span<const uint64_t>() : found->second;
}

bool InlineMap::covers(uint64_t address) const {
  return std::ranges::any_of(
      compiled_, [&](const auto& span) { return address >= span.first && address < span.second; });
}

}  // namespace clrprobe
