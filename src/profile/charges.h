#pragma once

#include <optional>
#include <string>

#include "profile/profile.h"

namespace clrprobe {

// Whose methods bear the costs: the user's, each with the libraries that it calls, or all.
enum class Scope : uint8_t { OwnCode, AllCode };

inline constexpr const char* outside_own_code = "[outside your code]";

// Who pays for a stack.
struct Charge {
  StackId payer = empty_stack;  // Its leaf is the method, and its callers are the method's. Empty if none.
  std::optional<FrameId> call;  // The library method that it called.
  std::optional<FrameId> type;
};

// Frames of the other view are passed over.
Charge charge_of(const Profile& profile, StackId stack, Scope scope, Stacks view = Stacks::Logical);

// A charge in words, which are printable.
struct ChargeText {
  std::string method;  // Without its line; or outside_own_code.
  std::string line;    // "Cart.cs:12", or why there is none; the library, outside own code.
  std::string work;    // "String via Concat", "String", "via Task.Wait", or empty.
};

class ChargeNamer {
 public:
  // The profile must outlive it.
  explicit ChargeNamer(const Profile& profile);

  ChargeText operator()(const Charge& charge, StackId stack, Stacks view = Stacks::Logical) const;
  bool has_lines() const { return has_lines_; }

 private:
  std::string line_or_reason(const Frame& frame) const;

  const Profile& profile_;
  bool has_lines_ = false;
};

// The user's methods if the recording tells which they are, and else all.
Scope usual_scope(const Profile& profile);

// "List<…>.Add" for "List<Order>.Add", with "<…>" in their place.
std::string without_arguments(std::string_view name, std::string_view in_their_place = "");
// "List<Order>" for "System.Collections.Generic.List<Shop.Order>".
std::string simple_type_name(std::string_view name);
// "List.Add" for "System.Collections.Generic.List<Shop.Order>.Add".
std::string simple_method_name(std::string_view name);

}  // namespace clrprobe
