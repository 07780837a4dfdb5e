#include "heap/roots.h"

#include <fmt/format.h>

#include <map>

#include "process/stacks.h"
#include "profile/markers.h"
#include "runtime/gc/handle_table.h"

namespace clrprobe {
namespace {

void add_root(RootSet& roots, const std::string& name, RootRank rank,
              const std::vector<uint64_t>& addresses) {
  for (const uint64_t address : addresses)
    roots.references.push_back({static_cast<uint32_t>(roots.roots.size()), address, rank >= RootRank::Stack});
  roots.roots.push_back({{name, FrameKind::Marker}, rank});
}

}  // namespace

RootSet read_roots(const RuntimeMemory& runtime, const GcState& gc, Statics& statics) {
  RootSet roots;
  statics.add_roots(roots);
  std::vector<uint64_t> strong;
  std::vector<uint64_t> pinned;
  for (const GcHandle& handle :
       read_handles(runtime, gc.addresses().handle_map, gc.addresses().heaps_at != 0)) {
    if (handle.kind == GcHandle::Kind::Dependent) {
      roots.dependents.emplace_back(handle.object, handle.dependent);
    } else {
      (handle.kind == GcHandle::Kind::Pinned ? pinned : strong).push_back(handle.object);
    }
  }
  add_root(roots, "[strong handle]", RootRank::Handle, strong);
  add_root(roots, "[pinned handle]", RootRank::Handle, pinned);
  add_root(roots, "[finalizer queue]", RootRank::FinalizerQueue, gc.finalizable_objects());
  return roots;
}

void add_stack_roots(const Process& process, StackRoots& stacks, const GcTables& tables, RootSet& roots) {
  constexpr size_t max_words = 16 << 20;
  std::map<std::pair<std::string, RootRank>, std::vector<uint64_t>> found;
  size_t words = 0;
  for (const ThreadStack& stack : thread_stacks(process, process.mappings())) {
    const std::string name = process.thread_name(stack.tid);
    const auto add = [&](RootRank rank, const std::vector<uint64_t>& values) {
      for (const uint64_t value : values) {
        if (value >= tables.lowest && value < tables.highest && ++words < max_words)
          found[{name, rank}].push_back(value);
      }
    };
    const StackWords held = stacks.words_of(stack);
    add(RootRank::Stack, held.live);
    add(RootRank::Guess, held.guessed);
  }
  for (const auto& [root, values] : found)
    add_root(roots, fmt::format("{}{}]", stack_root_prefix, root.first), root.second, values);
}

}  // namespace clrprobe
