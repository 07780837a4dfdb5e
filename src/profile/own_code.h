#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace clrprobe {

// Where in the user's code a stack is. All of it is printable.
struct Place {
  std::string method;    // With its line: the innermost of the user's, or else the innermost managed one.
  std::string endpoint;  // Empty outside a request.
  bool is_own = false;

  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): it misreads the 0.
};

// By the logical view.
Place place_of(const StackTable& table, StackId stack);

struct PlaceRow {
  Place place;       // Its endpoint is that of most of its amount.
  std::string type;  // The same, of the types at the leaves.
  Amount amount;
};

// Largest first. With `by_method` a method's lines are one row, which is named after the largest.
std::vector<PlaceRow> rows_by_place(const Profile& profile, bool by_method = false,
                                    std::optional<Heap> only_heap = {});

}  // namespace clrprobe
