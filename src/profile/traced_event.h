#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clrprobe {

struct FieldText {
  std::string_view name;
  std::string text;  // Raw: the writer escapes it.
  // A number or a Boolean. 64-bit identifiers are not, since many readers of JSON would round them.
  bool is_literal = false;
};

// One occurrence of one of the runtime's events.
struct TracedEvent {
  uint64_t unix_ns = 0;
  uint32_t tid = 0;
  std::string_view thread_name;
  std::string_view provider;
  std::string_view name;
  std::vector<FieldText> payload;
  std::optional<std::vector<std::string>> stack;  // From the leaf up.
};

}  // namespace clrprobe
