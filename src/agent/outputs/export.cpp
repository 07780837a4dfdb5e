#include "agent/outputs/export.h"

#include <algorithm>

#include "profile/views.h"
#include "report/writers.h"

namespace clrprobe {

Profile reduced_for_export(const Profile& profile) {
  // By default Pyroscope refuses more than 16,000.
  constexpr size_t max_stacks = 10'000;
  Profile logical = view_of(profile, Stacks::Logical);
  Samples sums;
  for (const auto& [key, amount] : logical.samples()) {
    Labels labels = logical.labels(key.labels);
    std::erase_if(labels, [](const auto& each) { return each.first != endpoint_label; });
    sums[{.stack = key.stack, .labels = logical.intern(labels)}] += amount;
  }
  logical.samples() = std::move(sums);
  auto samples = logical.ordered_samples();
  std::ranges::stable_sort(samples, std::greater(), [](const auto* sample) { return sample->second.value; });
  const StackId other = logical.push_marker(empty_stack, "[other]");

  Profile result;
  result.info = profile.info;
  // They name files of this machine.
  result.info.notes.clear();
  KeyCopier copy(logical, result);
  for (size_t i = 0; i < samples.size(); ++i)
    result.add(
        copy({.stack = i < max_stacks ? samples[i]->first.stack : other, .labels = samples[i]->first.labels}),
        samples[i]->second);
  return result;
}

Export export_of(const Profile& profile, Labels labels) {
  StringSink out;
  write_plain_pprof(reduced_for_export(profile), out);
  return {profile.info.kind, profile.info.start_unix_ns, profile.info.duration_ns, std::move(labels),
          out.text()};
}

}  // namespace clrprobe
