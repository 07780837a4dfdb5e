#pragma once

// The parts of a process's memory that one task reads: small enough to be fuzzed. An image is the task's
// header and then pieces, each an address, a size and the bytes.

#include <map>
#include <string>

#include "runtime/naming/managed_state.h"

namespace clrprobe {

// RuntimeAnchors as plain words.
struct ImageAnchors {
  uint64_t major, load_base, dac_table, contract_descriptor;

  static ImageAnchors of(const RuntimeAnchors& anchors) {
    return {static_cast<uint64_t>(anchors.major), anchors.load_base, anchors.dac_table.value_or(0),
            anchors.contract_descriptor.value_or(0)};
  }
  RuntimeAnchors unpacked() const {
    return {static_cast<int>(major), load_base, dac_table, contract_descriptor};
  }
};

template <typename Header, typename Task>
std::string record_memory_image(const Memory& source, const Header& header, Task task) {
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
  task(recorder, header);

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

template <typename Header, typename Task>
void replay_memory_image(Bytes image, Task task) {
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
  const auto header = reader.read<Header>();
  while (reader.remaining() > 0) {
    const auto start = reader.read<uint64_t>();
    memory.by_falling_address[start] = reader.take(reader.read<uint32_t>());
  }
  task(memory, header);
}

}  // namespace clrprobe
