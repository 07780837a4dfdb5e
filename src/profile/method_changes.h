#pragma once

#include <string>
#include <vector>

#include "profile/change.h"
#include "profile/charges.h"

namespace clrprobe {

struct LineChange {
  std::string line;
  std::string earlier_line;  // If it has moved.
  std::string work;
  Change change;
};

struct MethodChange {
  // In the order of interest.
  enum class Verdict : uint8_t {
    Itself,   // The method's own cost changed, and its total went with it.
    Callees,  // Only that of methods that it calls did.
    Chance,   // The change lies inside its interval.
    Moved,  // It took cost over from its callees or left some to them, as when the JIT inlines; or is one of
            // those.
  };

  std::string name;
  Change with_callees;
  Change itself;
  Verdict verdict = Verdict::Chance;
  std::string partner;            // The method on the other side of a move.
  std::vector<LineChange> lines;  // Largest difference first.
};

// By verdict, and then largest difference first. The values of the two must be in the same terms.
std::vector<MethodChange> method_changes(const Profile& before, const Profile& after, Scope scope);

}  // namespace clrprobe
