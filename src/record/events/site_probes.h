#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernel/trap_cost.h"
#include "profile/traced_event.h"
#include "record/channel.h"
#include "runtime/events/site.h"

namespace clrprobe {

// Uprobes at sites of any modules, attached in the order in which they were added.
class SiteProbes {
 public:
  explicit SiteProbes(Channel& channel, std::string program = "on_probe")
      : channel_(channel), program_(std::move(program)) {}

  // The sample has one value for each of the site's fields. Returns the probe's id.
  ProbeId add(const EventSite& site, bool wants_stack, std::function<void(const Sample&)> on_sample);
  // One more site for a probe that was added before.
  void add(const ElfModule& module, uint64_t address, ProbeId probe);

  void attach();
  void detach();
  // Of a hit at an average site.
  double hit_cost_ns(const TrapCost& trap) const;

 private:
  void prepare();

  Channel& channel_;
  std::string program_;
  std::vector<std::pair<const ElfModule*, std::vector<ProbeSite>>> sites_;
  std::vector<Uprobes*> uprobes_;
};

// Throws if the value lies in thread-local storage that cannot be found.
Fetch fetch_of_source(const Process& process, const ElfModule& module, const ValueSource& source);

// The fields of a sample that was taken at a site with these fields.
std::vector<FieldText> decode_payload(Channel& channel, std::string_view family,
                                      const std::vector<SiteField>& fields, const Sample& sample);

}  // namespace clrprobe
