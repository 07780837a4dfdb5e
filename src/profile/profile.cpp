#include "profile/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "profile/markers.h"

namespace clrprobe {

std::vector<const Samples::value_type*> Profile::in_order(const Samples& samples) {
  std::vector<const Samples::value_type*> ordered;
  ordered.reserve(samples.size());
  for (const auto& sample : samples) ordered.push_back(&sample);
  std::sort(ordered.begin(), ordered.end(), [](const auto* a, const auto* b) {
    return std::tie(a->first.stack, a->first.thread, a->first.heap, a->first.labels) <
           std::tie(b->first.stack, b->first.thread, b->first.heap, b->first.labels);
  });
  return ordered;
}

void Profile::add_all(const StackTable& table, const Samples& samples) {
  KeyCopier copy(table, *this);
  for (const auto* sample : in_order(samples)) add(copy(sample->first), sample->second);
}

std::string Profile::process_label(LabelsId id) const {
  const Labels& own = labels(id);
  if (const auto pid = own.find(pid_label), program = own.find(program_label);
      pid != own.end() && program != own.end()) {
    auto place = own.find(pod_label);
    if (place == own.end() && figure_of(info, hosts_figure) > 1) place = own.find(host_label);
    return printable(fmt::format("{} {}{}", pid->second, program->second,
                                 place == own.end() ? "" : " on " + place->second));
  }
  if (info.pid == 0) return "";
  // The first format has only the command line.
  const std::string first_word = info.command.substr(0, info.command.find(' '));
  return printable(
      trim(fmt::format("{} {}", info.pid, info.program.empty() ? base_name(first_word) : info.program)));
}

uint64_t accrual_ns(const ProfileInfo& info) {
  return std::max(info.duration_ns, static_cast<uint64_t>(std::max(figure_of(info, followed_figure), 0.0)));
}

Amount total_of(const Samples& samples) {
  Amount sum;
  for (const auto& [key, amount] : samples) sum += amount;
  return sum;
}

Amount Profile::total() const {
  const Amount sum = total_of(samples_);
  return info.is_total_counted ? Amount{sum.value, sum.count} : sum;
}

bool Profile::is_estimate() const {
  return std::ranges::any_of(samples_, [](const auto& sample) { return sample.second.margin() > 0; });
}

std::string frame_label(const Frame& frame) {
  return frame.is_inferred ? method_label(frame) + inferred_mark : method_label(frame);
}

std::string line_label(const Frame& frame) {
  // A PDB made on Windows has backslashes in its paths.
  if (frame.line != 0)
    return printable(fmt::format("{}:{}", frame.file.substr(frame.file.find_last_of("/\\") + 1), frame.line));
  return frame.il_offset >= 0 ? fmt::format("IL_{:04x}", frame.il_offset) : "";
}

std::string method_label(const Frame& frame) {
  const std::string line = line_label(frame);
  if (!line.empty()) return fmt::format("{} ({})", printable(frame.name), line);
  return frame.name.empty() ? "[unknown]" : printable(frame.name);
}

std::string method_name(const Frame& frame) {
  std::string_view name = frame.name;
  if (name.ends_with(inferred_mark)) name = name.substr(0, name.rfind(inferred_mark));
  if (const size_t start = name.rfind(" ("); start != std::string::npos && name.ends_with(')')) {
    const std::string_view place = name.substr(start + 2, name.size() - start - 3);
    const size_t colon = place.rfind(':');
    if (place.starts_with("IL_") || (colon != std::string::npos && parse_unsigned(place.substr(colon + 1))))
      name = name.substr(0, start);
  }
  return name.empty() ? "[unknown]" : printable(name);
}

std::string thread_label(const Thread& thread) {
  if (thread.tid == 0) return thread.name.empty() ? "unknown" : printable(thread.name);
  return printable(trim(fmt::format("{} {}", thread.tid, thread.name)));
}

}  // namespace clrprobe
