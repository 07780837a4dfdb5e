#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "symbols/method_pattern.h"
#include "symbols/target.h"

namespace clrprobe {

// A body of a method, at whose first instruction calls arrive.
struct MethodEntry {
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t method = 0;  // The MethodDesc, which tells overloads apart.
  std::string name;
  std::string tier;
  bool is_transient = false;
  bool loops_to_start = false;

  // "Shop.Cart.Add (tier 1, 86 bytes at 0x7f3a5c2d1e40)".
  std::string description() const;
};

// Finds the bodies of the methods that the user named, as the runtime makes them.
class EntryFinder {
 public:
  // Each is a MethodPattern, or an address in one of a method's bodies.
  EntryFinder(Target& target, const std::vector<std::string>& methods);

  // The bodies that exist now. Throws if a name is ambiguous.
  std::vector<MethodEntry> find_first();
  // Those that came since the last look. One whose memory can be reused may be given again.
  std::vector<MethodEntry> find_new();
  bool is_still_there(const MethodEntry& entry) const;
  std::vector<std::string> names_without_code() const;

 private:
  struct Wanted {
    MethodPattern pattern;
    uint64_t method = 0;  // If an address was given.
    std::string name;     // A pattern without a wildcard keeps to the first name that it meets.
    bool has_code = false;

    bool matches(uint64_t method_desc, const std::string& method_name) const;
  };

  std::vector<MethodEntry> look();
  std::optional<MethodEntry> entry_of(const ResolvedCode& code) const;
  std::vector<MethodEntry> keep_wanted(std::vector<MethodEntry> entries);

  Target& target_;
  std::vector<Wanted> wanted_;
  std::vector<uint64_t> last_starts_;   // As the runtime gave them.
  std::vector<uint64_t> known_starts_;  // Sorted.
  std::deque<uint64_t> unsettled_;      // Of collectible code, and of code that had no name yet.
};

// The first few descriptions.
std::string describe_entries(const std::vector<MethodEntry>& entries);

}  // namespace clrprobe
