#pragma once

// What naming a few addresses reads of a process.

#include <array>

#include "arch/code_shapes.h"
#include "arch/unwinding.h"
#include "fuzz/memory_image.h"
#include "runtime/naming/il_offsets.h"
#include "symbols/managed_names.h"

namespace clrprobe {

struct NamingImageHeader {
  ImageAnchors anchors;
  std::array<uint64_t, 16> addresses;  // Of types or of code.
};

inline std::unique_ptr<ManagedState> name_addresses(const Memory& memory, const NamingImageHeader& header) {
  std::string failure;
  auto state = ManagedState::open(memory, header.anchors.unpacked(), failure);
  if (!state) return nullptr;
  for (const uint64_t address : header.addresses) {
    const auto body = state->code.body_at(address);
    if (!body) {
      name_type(*state, address);
      continue;
    }
    name_method(*state, body->method);
    if (body->function)
      managed_rule_at(memory, {body->base, *body->function, body->start, body->size}, address, false);
    il_offset_at(state->runtime.layout, *body, address);
    stub_rule_at(memory, address);
    decode_stub(memory, address);
    if (state->runtime.layout.method_code_data != RuntimeLayout::absent) state->tiers.tier_of(*body);
  }
  return state;
}

}  // namespace clrprobe
