#pragma once

// The parts of a process's memory that naming a few addresses reads: small enough to be fuzzed.

#include <array>
#include <map>
#include <string>

#include "arch/code_shapes.h"
#include "arch/unwinding.h"
#include "runtime/naming/il_offsets.h"
#include "runtime/naming/managed_state.h"
#include "symbols/managed_names.h"

namespace clrprobe {

// Pieces follow it, each an address, a size and the bytes.
struct MemoryImageHeader {
  uint64_t major, load_base, dac_table, contract_descriptor;
  std::array<uint64_t, 16> addresses;  // Of types or of code.
};

inline std::unique_ptr<ManagedState> name_addresses(const Memory& memory, const MemoryImageHeader& header) {
  std::string failure;
  auto state = ManagedState::open(
      memory,
      {static_cast<int>(header.major), header.load_base, header.dac_table, header.contract_descriptor},
      failure);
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

inline std::string record_memory_image(const Memory& source, const RuntimeAnchors& anchors,
                                       const std::vector<uint64_t>& addresses) {
  struct Recorder : Memory {
    size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
      const size_t count = source->read_some(address, into);
      for (size_t i = 0; i < count; ++i) seen[address + i] = static_cast<char>(into[i]);
      return count;
    }
    const Memory* source = nullptr;
    mutable std::map<uint64_t, char> seen;
  } recorder;
  recorder.source = &source;
  MemoryImageHeader header{static_cast<uint64_t>(anchors.major), anchors.load_base,
                           anchors.dac_table.value_or(0), anchors.contract_descriptor.value_or(0)};
  std::copy_n(addresses.begin(), std::min(addresses.size(), header.addresses.size()),
              header.addresses.begin());
  name_addresses(recorder, header);

  const auto text_of = [](const auto& value) {
    return std::string(reinterpret_cast<const char*>(&value), sizeof value);
  };
  std::string image = text_of(header);
  for (auto next = recorder.seen.begin(); next != recorder.seen.end();) {
    const uint64_t start = next->first;
    std::string piece;
    for (; next != recorder.seen.end() && next->first == start + piece.size(); ++next) piece += next->second;
    image += text_of(start) + text_of(static_cast<uint32_t>(piece.size())) + piece;
  }
  return image;
}

inline void replay_memory_image(Bytes image) {
  struct Pieces : Memory {
    size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
      const auto piece = by_falling_address.lower_bound(address);
      if (piece == by_falling_address.end() || address - piece->first >= piece->second.size()) return 0;
      const Bytes rest = piece->second.subspan(address - piece->first);
      return std::copy_n(rest.data(), std::min(rest.size(), into.size()), into.data()) - into.data();
    }
    std::map<uint64_t, Bytes, std::greater<>> by_falling_address;
  } memory;
  ByteReader reader(image);
  const auto header = reader.read<MemoryImageHeader>();
  while (reader.remaining() > 0) {
    const auto start = reader.read<uint64_t>();
    memory.by_falling_address[start] = reader.take(reader.read<uint32_t>());
  }
  if (const auto state = name_addresses(memory, header)) state->code.starts();
}

}  // namespace clrprobe
