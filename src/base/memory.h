#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace clrprobe {

// An address space: a live process, or a fake in a test. Its content is never trusted.
class Memory {
 public:
  virtual ~Memory() = default;

  // Returns how many leading bytes could be read.
  virtual size_t read_some(uint64_t address, std::span<uint8_t> into) const = 0;

  template <typename T>
  std::optional<T> read(uint64_t address) const {
    T value;
    if (read_some(address, {reinterpret_cast<uint8_t*>(&value), sizeof(T)}) != sizeof(T)) return std::nullopt;
    return value;
  }

  // As many of the bytes as are readable. The caller bounds the size.
  std::vector<uint8_t> read_bytes(uint64_t address, size_t size) const {
    std::vector<uint8_t> bytes(size);
    bytes.resize(read_some(address, bytes));
    return bytes;
  }

  // A NUL-terminated string, cut at max_length.
  std::optional<std::string> read_string(uint64_t address, size_t max_length) const {
    constexpr size_t usual_length = 64;
    std::vector<uint8_t> bytes = read_bytes(address, std::min(max_length, usual_length));
    if (bytes.size() == usual_length && std::ranges::count(bytes, 0) == 0)
      bytes = read_bytes(address, max_length);
    if (bytes.empty()) return std::nullopt;
    return std::string(bytes.begin(), std::ranges::find(bytes, 0));
  }
};

}  // namespace clrprobe
