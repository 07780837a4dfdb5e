#pragma once

#include <string>
#include <string_view>

namespace clrprobe {

// A method as a user types it: its whole name or its last parts (Shop.Cart.Add, Cart.Add, Add), in any letter
// case, with or without type arguments and "()", with "::" or "+" for a dot, and with * for any text.
class MethodPattern {
 public:
  // Throws a usage Error for an empty pattern or one with parameters.
  explicit MethodPattern(std::string typed);

  bool matches(std::string_view name) const;
  bool has_wildcard() const { return typed_.find('*') != std::string::npos; }
  const std::string& typed() const { return typed_; }

 private:
  std::string typed_;
  std::string glob_;
  std::string glob_of_ending_;
};

}  // namespace clrprobe
