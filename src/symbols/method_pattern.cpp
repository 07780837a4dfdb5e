#include "symbols/method_pattern.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "base/error.h"
#include "base/text.h"

namespace clrprobe {
namespace {

// Without spaces, and with one kind of separator.
std::string plain_method_name(std::string_view name) {
  std::string plain;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool is_scope = name.substr(i).starts_with("::");
    if (name[i] != ' ') plain += is_scope || name[i] == '+' ? '.' : name[i];
    if (is_scope) ++i;
  }
  return plain;
}

std::string without_type_arguments(std::string_view name) {
  std::string bare;
  int depth = 0;
  for (const char c : name) {
    if (c == '<') ++depth;
    if (depth == 0) bare += c;
    if (c == '>' && depth > 0) --depth;
  }
  return bare;
}

}  // namespace

MethodPattern::MethodPattern(std::string typed) : typed_(std::move(typed)) {
  std::string_view name = trim(typed_);
  if (name.ends_with("()")) name.remove_suffix(2);
  if (name.empty() || name.ends_with(')')) {
    throw Error(fmt::format("'{}' is not the name of a method", typed_),
                "give it as reports show it, without parameters: Shop.Cart.Add or Cart.Add",
                ExitStatus::Usage);
  }
  for (const char c : plain_method_name(name)) {
    if (c == '[' || c == '?' || c == '\\') glob_ += '\\';
    glob_ += c;
  }
  glob_of_ending_ = "*." + glob_;
}

bool MethodPattern::matches(std::string_view name) const {
  const auto fits = [&](const std::string& text) {
    return fnmatch(glob_.c_str(), text.c_str(), FNM_CASEFOLD) == 0 ||
           fnmatch(glob_of_ending_.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
  };
  // Unless the pattern has type arguments, it must not match inside those of the name.
  const std::string plain = plain_method_name(name);
  return fits(glob_.find('<') == std::string::npos ? without_type_arguments(plain) : plain);
}

}  // namespace clrprobe
