#include "runtime/naming/tiers.h"

#include <algorithm>
#include <array>

#include <set>
#include "arch/code_shapes.h"

namespace clrprobe {
namespace {

// NativeCodeVersionNode. The same from 2.1 to 11.
struct CodeVersionNode {
  uint64_t code, method, il_version, next;
  uint32_t id, tier;
};

constexpr uint32_t first_version_node = 0x10;  // In MethodDescVersioningState.

// An SHash of MethodDescVersioningState pointers, keyed by their first field (inc/shash.h).
struct StateTable {
  uint64_t slots;
  uint32_t size, count;
};
constexpr uint32_t max_slots = 1 << 24;

}  // namespace

std::optional<std::string_view> Tiers::tier_of(const CodeBody& body) {
  constexpr std::array<std::string_view, 6> by_number = {"tier 0",
                                                         "tier 1",
                                                         "tier 1, on-stack replacement",
                                                         "optimized",
                                                         "tier 0, instrumented",
                                                         "tier 1, instrumented"};
  const RuntimeLayout& layout = runtime_.layout;
  if (body.method == 0) return std::nullopt;
  if (body.precompiled) return body.ngen ? "NGEN" : "ReadyToRun";
  if (layout.method_tiered_flag == 0) return std::nullopt;
  if ((runtime_.field<uint32_t>(body.method, 0) & layout.method_tiered_flag) == 0) return "not tiered";

  if (const auto node = recompilation(body); node && node->tier < by_number.size())
    return by_number[node->tier];

  if (!is_first_compilation(body)) return std::nullopt;
  if (layout.code_data_tier == RuntimeLayout::absent) return tier_of_first_compilation(body);
  const auto tier =
      runtime_.field<uint32_t>(runtime_.pointer(body.method, layout.method_code_data), layout.code_data_tier);
  return tier < by_number.size() ? std::optional(by_number[tier]) : std::nullopt;
}

// It is kept in a slot at the end of the MethodDesc, whose bit 0 is a flag.
bool Tiers::is_first_compilation(const CodeBody& body) const {
  return std::ranges::any_of(runtime_.array<uint64_t>(body.method, 10),
                             [&](uint64_t word) { return word >> 1 == body.start >> 1; });
}

// The JIT optimizes at once what it cannot replace on the stack later, which before .NET 7 is every loop,
// and the runtime keeps no record of it here.
std::optional<std::string_view> Tiers::tier_of_first_compilation(const CodeBody& body) const {
  const auto is_plain = has_unoptimized_prologue(runtime_.memory, body.start);
  if (!is_plain) return std::nullopt;
  if (runtime_.layout.loops_start_at_tier_0) return *is_plain ? std::optional("tier 0") : std::nullopt;
  return *is_plain ? "tier 0 or optimized" : "optimized";
}

bool Tiers::has_other_il(const CodeBody& body) {
  const auto node = is_first_compilation(body) ? std::nullopt : recompilation(body);
  return node && node->il_version != 0;
}

std::optional<Tiers::Recompilation> Tiers::recompilation(const CodeBody& body) {
  constexpr int max_versions = 64;
  const uint32_t code_data = runtime_.layout.method_code_data;
  const uint64_t versioning_state = code_data == RuntimeLayout::absent
                                        ? look_up_state(state_table(), body.method)
                                        : runtime_.pointer(runtime_.pointer(body.method, code_data));
  uint64_t next = runtime_.pointer(versioning_state, first_version_node);
  for (int count = 0; next != 0 && count < max_versions; ++count) {
    const auto node = runtime_.field<CodeVersionNode>(next, 0);
    if (node.method != body.method) break;
    if (node.code == body.start) return Recompilation{node.tier, node.il_version};
    next = node.next;
  }
  return std::nullopt;
}

uint64_t Tiers::look_up_state(uint64_t table, uint64_t method) const {
  constexpr int max_probes = 64;
  const auto [slots, size, count] = runtime_.field<StateTable>(table, 0);
  if (count == 0 || count >= size || size > max_slots) return 0;
  const auto hash = static_cast<uint32_t>(method);
  uint32_t index = hash % size;
  for (int probe = 0; probe < max_probes; ++probe, index = (index + hash % (size - 1) + 1) % size) {
    const uint64_t state = runtime_.pointer(slots, 8 * index);
    if (state == 0 || runtime_.pointer(state) == method) return state;
  }
  return 0;
}

bool Tiers::is_state_table(uint64_t table) const {
  const auto header = runtime_.field<StateTable>(table, 0);
  // The table grows before it is three quarters full, to twice what it needs.
  if (header.count == 0 || header.count >= header.size || header.size > max_slots ||
      header.size / 8 > header.count + 8)
    return false;
  const auto states = runtime_.array<uint64_t>(header.slots, std::min(header.size, 64U));
  return std::ranges::any_of(states, [&](uint64_t state) {
    const uint64_t method = runtime_.pointer(state);
    return method != 0 &&
           runtime_.field<CodeVersionNode>(runtime_.pointer(state, first_version_node), 0).method == method &&
           look_up_state(table, method) == state;
  });
}

// The table is a field of the application domain. It cannot be recognised while it is empty.
uint64_t Tiers::state_table() {
  constexpr uint64_t domain_bytes = 0x1000;
  if (state_table_ != 0 || !searches_.take()) return state_table_;
  std::set<uint64_t> domains;
  for (const uint64_t variable : variables_) {
    const uint64_t domain = runtime_.pointer(variable);
    if (!domains.insert(domain).second) continue;
    const std::vector<uint64_t> fields = runtime_.array<uint64_t>(domain, domain_bytes / 8);
    for (size_t word = 0; word + 1 < fields.size(); ++word) {
      const bool has_count =
          fields[word + 1] >> 32 != 0 && fields[word + 1] >> 32 < (fields[word + 1] & UINT32_MAX);
      if (has_count && is_state_table(domain + 8 * word)) return state_table_ = domain + 8 * word;
    }
  }
  return 0;
}

}  // namespace clrprobe
