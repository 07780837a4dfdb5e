#pragma once

#include "report/findings.h"

namespace clrprobe {

// The methods that grew, those that shrank, and those whose cost only moved; each with its lines.
std::vector<Findings> change_findings(const Comparison& comparison, Scope scope, size_t rows);

}  // namespace clrprobe
