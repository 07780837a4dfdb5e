#include "runtime/naming/code_map.h"

#include "runtime/naming/jit_heap.h"
#include "runtime/naming/ngen_code.h"

namespace clrprobe {

std::optional<CodeBody> CodeMap::body_at(uint64_t address) {
  constexpr size_t max_lasting = 50'000;
  if (const auto known = lasting_.upper_bound(address); known != lasting_.end()) {
    const CodeBody& body = known->second;
    if (body.function && address >= body.base + body.function->begin) return body;
  }
  const auto range = find_code_range(runtime_, ranges_root_, address);
  if (!range) return std::nullopt;
  // A gap may be code that was freed or is still being written, so it is treated as collectible.
  const CodeBody body = body_in(*range, address).value_or(CodeBody{.collectible = true});
  // The JIT hands over debug information last. Precompiled code gets its method when it is first prepared.
  const bool is_settled = body.precompiled ? !body.funclet : !body.debug_info.empty();
  if (!body.collectible && body.method != 0 && body.function && is_settled) {
    if (lasting_.size() == max_lasting) lasting_.clear();
    lasting_[body.base + body.function->end] = body;
  }
  return body;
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

std::vector<CodeBody> CodeMap::methods(size_t max_count, bool (*is_wanted)(const CodeRange&)) {
  std::vector<CodeBody> bodies;
  for (const CodeRange& range : ranges()) {
    if (bodies.size() >= max_count) break;
    if (!is_wanted(range) || range.kind == CodeRange::Kind::Stubs) continue;
    if (range.kind == CodeRange::Kind::Precompiled) {
      precompiled_.add_methods(range, bodies);
      continue;
    }
    for (const uint64_t start : JitHeap(runtime_, range).block_starts(max_count - bodies.size())) {
      const uint64_t header = runtime_.pointer(start - 8);
      if (header <= runtime_.layout.last_stub_kind) continue;
      bodies.push_back({.method = runtime_.pointer(header, runtime_.layout.header_method), .start = start});
    }
  }
  return bodies;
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
