#include "stacks/logical/chain_reader.h"

#include <cstring>

#include "bpf/chain.h"
#include "stacks/code_witnesses.h"
#include "symbols/managed_names.h"

static inline clrprobe::ChainReader& reader_of(const ChainWalk* walk) {
  return *reinterpret_cast<clrprobe::ChainReader*>(walk->source);  // NOLINT(performance-no-int-to-ptr)
}

static inline void read_for_chain(const ChainWalk* walk, __u64 address, void* into, __u32 size) {
  if (reader_of(walk).memory().read_some(address, {static_cast<uint8_t*>(into), size}) != size)
    std::memset(into, 0, size);
}

static inline int find_hop_rule(const ChainWalk* walk, __u64 key, HopRule* rule) {
  const auto found = reader_of(walk).rule_of(key, walk->cursor.is_in_list);
  if (found) *rule = *found;
  return found.has_value();
}

namespace clrprobe {
namespace {

void follow_to_end(ChainWalk& walk) {
  const ChainCursor start = walk.cursor;
  for (int attempt = 0; attempt < 2; ++attempt) {
    walk.cursor = start;
    begin_chain(&walk);
    while ((walk.chain.end = take_hop(&walk)) == CHAIN_GOES_ON) continue;
    if (std::ranges::none_of(hops_of(walk.chain),
                             [&](const Hop& hop) { return reader_of(&walk).learn_request_loop(hop); }))
      return;
  }
}

}  // namespace

std::optional<HopRule> ChainReader::rule_of(uint64_t key, bool is_continuation) {
  if (is_continuation) return loop_rules_.contains(key) ? std::optional(loop_rules_[key]) : std::nullopt;
  const AsyncType type = code_.types().of(key);
  return type.leads_on() ? std::optional(type.rule) : std::nullopt;
}

Chain ChainReader::of_stack(std::span<const WalkPosition> positions, uint64_t stack_top) {
  ChainWalk walk{.source = reinterpret_cast<uint64_t>(this)};
  for (size_t i = 0; i < positions.size(); ++i) {
    const auto anchor = code_.anchor_at(code_address_of(positions[i].frame).inside_instruction());
    if (!anchor || !begin_at_anchor(&walk, &*anchor, &positions[i], stack_top, &walk.cursor)) continue;
    walk.cursor.frame_index = i;
    follow_to_end(walk);
    if (!is_passed_over(&walk)) return walk.chain;
    if (walk.chain.passed_frame == 0) walk.chain.passed_frame = walk.chain.frame;
  }
  return {.passed_frame = walk.chain.passed_frame, .frame_index = NO_FIELD};
}

Chain ChainReader::from(uint64_t object) {
  ChainWalk walk{.source = reinterpret_cast<uint64_t>(this), .cursor = {.object = object}};
  follow_to_end(walk);
  return walk.chain;
}

uint64_t ChainReader::resume_address(const Hop& continuation) const {
  const RuntimeMemory& runtime = symbolizer_.structures()->runtime;
  return runtime.pointer(continuation.key, runtime.layout.resume_info_address);
}

bool ChainReader::is_of_request_loop(const Hop& continuation) {
  constexpr size_t max_known = 100'000;
  if (is_of_loop_.size() == max_known) is_of_loop_.clear();
  const auto [entry, is_new] = is_of_loop_.try_emplace(continuation.key);
  if (is_new) entry->second = is_request_loop(symbolizer_.code_at({resume_address(continuation)}).frame.name);
  return entry->second;
}

// The JIT lays a continuation out as it likes, so the place is learnt from one that is still there.
bool ChainReader::learn_request_loop(const Hop& continuation) {
  constexpr size_t first_local = 4;
  constexpr size_t max_words = 64;
  if (!is_continuation(continuation) || continuation.next != 0 || !is_of_request_loop(continuation))
    return false;
  if (const auto known = loop_rules_.find(continuation.key); known != loop_rules_.end()) {
    code_.table().add(known->first, known->second);
    return false;
  }
  const RuntimeMemory& runtime = symbolizer_.structures()->runtime;
  const uint32_t size =
      runtime.field<uint32_t>(runtime.pointer(continuation.object), runtime.layout.type_base_size);
  const auto words =
      runtime.array<uint64_t>(continuation.object, std::clamp<size_t>(size / 8, 1, max_words) - 1);
  for (size_t i = first_local; i < words.size() && words[CONTINUATION_RESUME_INFO_WORD] == continuation.key;
       ++i) {
    if (code_.types().of(runtime.pointer(words[i])).sort != AsyncType::Sort::Protocol) continue;
    code_.table().add(continuation.key,
                      loop_rules_[continuation.key] = {.next = static_cast<uint16_t>(8 * i)});
    return true;
  }
  return false;
}

}  // namespace clrprobe
