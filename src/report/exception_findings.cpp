#include "report/exception_findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "profile/markers.h"
#include "profile/own_code.h"
#include "report/numbers.h"

namespace clrprobe {

std::vector<SampleMessage> sample_messages(const Profile& profile) {
  std::map<std::pair<std::string, std::string>, SampleMessage> gathered;
  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    const auto message = profile.labels(key.labels).find(message_label);
    if (message == profile.labels(key.labels).end() || key.stack == empty_stack) continue;
    const SampleMessage first{frame_label(profile.frame(profile.leaf(key.stack))),
                              place_of(profile, key.stack).method, printable(message->second)};
    gathered.try_emplace({first.type, first.place}, first).first->second.throws += amount.value;
  }
  std::vector<SampleMessage> messages;
  messages.reserve(gathered.size());
  for (auto& [key, message] : gathered) messages.push_back(std::move(message));
  std::ranges::stable_sort(messages, std::greater(), &SampleMessage::throws);
  return messages;
}

std::vector<Findings> exception_findings(const Foreground& foreground, size_t rows) {
  if (foreground.shown().info.kind != ProfileKind::Exceptions) return {};
  Findings messages{"Sample messages", {"throws", "exception"}};
  for (const auto& [type, place, message, throws] : sample_messages(foreground.shown())) {
    if (messages.rows.size() < rows)
      messages.rows.push_back(
          {{format_count(throws), fmt::format("{}: {}", type, message)}, {"at " + place}});
  }
  Findings rethrows{"Rethrown at", {"rethrows", "method"}};
  if (const Profile* aside = foreground.set_aside()) {
    for (const PlaceRow& row : rows_by_place(*aside)) {
      if (rethrows.rows.size() < rows)
        rethrows.rows.push_back({{format_count(row.amount.value), row.place.method}});
    }
  }
  std::vector<Findings> both{messages, rethrows};
  std::erase_if(both, [](const Findings& each) { return each.rows.empty(); });
  return both;
}

}  // namespace clrprobe
