#pragma once

#include "report/files/sink.h"
#include "report/overview/diagnosis.h"

namespace clrprobe {

void write_overview_text(const Overview& overview, const Diagnosis& diagnosis, Sink& out);
// One page, with a tab for each kind.
void write_overview_html(const Overview& overview, const Diagnosis& diagnosis, Sink& out);
void write_overview_json(const Overview& overview, const Diagnosis& diagnosis, Sink& out);

}  // namespace clrprobe
