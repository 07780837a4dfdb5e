#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace clrprobe {

// What the name of an agent's file tells, so that it need not be opened to be passed over. Names sort by
// time: "20261230T054000.012Z_59.998s_Shop_4312_alloc.pb.gz".
struct StoredName {
  uint64_t start_unix_ns = 0;
  uint64_t duration_ns = 0;
  ProfileKind kind = ProfileKind::Alloc;

  uint64_t end_unix_ns() const { return start_unix_ns + duration_ns; }
};

std::string stored_name_of(const ProfileInfo& info);
// Nothing for any other name.
std::optional<StoredName> parse_stored_name(std::string_view name);

}  // namespace clrprobe
