#include "base/regex.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <stdexcept>
#include "base/error.h"
#include "base/posix_regex.h"

namespace clrprobe {

struct Regex::Compiled : RE2 {
  using RE2::RE2;
};

Regex::Regex(const std::string& pattern, Syntax syntax) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_dot_nl(true);
  options.set_never_capture(true);
  options.set_max_mem(32 << 20);
  try {
    compiled_ =
        std::make_shared<Compiled>(syntax == Syntax::Perl ? pattern : posix_regex_for_re2(pattern), options);
    if (!compiled_->ok()) throw std::invalid_argument(compiled_->error());
  } catch (const std::invalid_argument& fault) {
    throw Error(fmt::format("'{}' is not a regular expression that can be used: {}", pattern, fault.what()),
                "put a backslash before a ( [ { * + or ? that stands for itself", ExitStatus::Usage);
  }
}

bool Regex::is_found_in(std::string_view text) const {
  return compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

bool Regex::matches_start_of(std::string_view text) const {
  return compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_START, nullptr, 0);
}

}  // namespace clrprobe
