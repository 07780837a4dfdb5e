#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace clrprobe {

// A user's pattern, matched byte by byte in linear time and bounded memory.
class Regex {
 public:
  enum class Syntax : uint8_t { PosixExtended, Perl };

  // Throws a usage Error for a pattern that is wrong or past the limit. A very long text can take it past.
  Regex(std::string pattern, Syntax syntax);

  bool is_found_in(std::string_view text) const;
  bool matches_start_of(std::string_view text) const;

 private:
  struct Compiled;

  const Compiled& compiled_for(size_t text_length) const;

  std::string pattern_;
  Syntax syntax_;
  mutable std::map<size_t, std::shared_ptr<const Compiled>> by_longest_text_;
};

}  // namespace clrprobe
