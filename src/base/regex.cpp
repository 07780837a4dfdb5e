#include "base/regex.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <bit>
#include <stdexcept>
#include "base/error.h"
#include "base/posix_regex.h"

namespace clrprobe {

struct Regex::Compiled : RE2 {
  using RE2::RE2;
};

Regex::Regex(std::string pattern, Syntax syntax) : pattern_(std::move(pattern)), syntax_(syntax) {
  compiled_for(0);
}

const Regex::Compiled& Regex::compiled_for(size_t text_length) const {
  const size_t longest_text = std::bit_ceil(std::max<size_t>(text_length, 256));
  auto& compiled = by_longest_text_[longest_text];
  if (compiled && compiled->ok()) return *compiled;
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_dot_nl(true);
  options.set_never_capture(true);
  options.set_max_mem(32 << 20);
  try {
    compiled = std::make_shared<Compiled>(
        syntax_ == Syntax::Perl ? pattern_ : posix_regex_for_re2(pattern_, longest_text), options);
    if (!compiled->ok()) throw std::invalid_argument(compiled->error());
    return *compiled;
  } catch (const std::invalid_argument& fault) {
    throw Error(fmt::format("'{}' is not a regular expression that can be used: {}", pattern_, fault.what()),
                "put a backslash before a ( [ { * + or ? that stands for itself", ExitStatus::Usage);
  }
}

bool Regex::is_found_in(std::string_view text) const {
  return compiled_for(text.size())
      .Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

bool Regex::matches_start_of(std::string_view text) const {
  return compiled_for(text.size())
      .Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_START, nullptr, 0);
}

}  // namespace clrprobe
