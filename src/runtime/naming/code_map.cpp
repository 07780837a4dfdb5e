#include "runtime/naming/code_map.h"

#include "runtime/naming/jit_heap.h"
#include "runtime/naming/ngen_code.h"

namespace clrprobe {

std::optional<CodeBody> CodeMap::body_at(uint64_t address) {
  const auto range = find_code_range(runtime_, ranges_root_, address);
  if (!range) return std::nullopt;
  // A gap may be code that was freed or is still being written, so it is treated as collectible.
  return body_in(*range, address).value_or(CodeBody{.collectible = true});
}

std::optional<CodeBody> CodeMap::body_in(const CodeRange& range, uint64_t address) {
  switch (range.kind) {
    case CodeRange::Kind::JitHeap:
      return JitHeap(runtime_, range).body_at(address);
    case CodeRange::Kind::Stubs:
      return CodeBody{
          .stub = stub_kind_of(runtime_.field<uint32_t>(range.owner, runtime_.layout.stub_list_kind)),
          .collectible = range.collectible};
    case CodeRange::Kind::Precompiled:
      if (auto body = precompiled_.body_at(range, address)) return body;
      return ngen_body_at(runtime_, range, address);
  }
  return std::nullopt;
}

std::vector<uint64_t> CodeMap::starts() {
  constexpr size_t max_starts = 1 << 19;
  std::vector<uint64_t> all;
  const auto append = [&all](const std::vector<uint64_t>& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  for (const CodeRange& range : list_code_ranges(runtime_, ranges_root_)) {
    if (all.size() >= max_starts) break;
    if (range.kind == CodeRange::Kind::JitHeap)
      append(JitHeap(runtime_, range).block_starts(max_starts - all.size()));
    if (range.kind != CodeRange::Kind::Precompiled) continue;
    append(precompiled_.entry_points(range));
    append(ngen_entry_points(runtime_, range));
  }
  all.resize(std::min(all.size(), max_starts));
  return all;
}

}  // namespace clrprobe
