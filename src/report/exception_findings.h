#pragma once

#include "profile/foreground.h"
#include "report/findings.h"

namespace clrprobe {

struct SampleMessage {
  std::string type;
  std::string place;
  std::string message;
  double throws = 0;
};

// One for each type and place, most throws first. None unless they were recorded.
std::vector<SampleMessage> sample_messages(const Profile& profile);

// The messages, and where exceptions were rethrown.
std::vector<Findings> exception_findings(const Foreground& foreground, size_t rows);

}  // namespace clrprobe
