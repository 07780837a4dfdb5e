#include "report/streams/bcc_writer.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <map>

#include "base/text.h"

namespace clrprobe {
namespace {

bool has_delimiter(const BccLayout& layout) {
  return layout.delimited && !layout.kernel_only && !layout.user_only;
}

std::string bcc_folded_stack(const BccLayout& layout, const std::string& thread,
                             std::vector<std::string> frames) {
  frames.push_back(thread);
  std::ranges::reverse(frames);
  if (has_delimiter(layout)) frames.emplace_back("-");
  for (std::string& frame : frames) std::ranges::replace(frame, ';', ':');
  return fmt::format("{} ", fmt::join(frames, ";"));
}

std::string bcc_text_stack(const BccLayout& layout, const std::string& thread, const std::string& pid,
                           const std::vector<std::string>& frames) {
  std::string text = has_delimiter(layout) ? "    --\n" : "";
  for (const std::string& frame : frames) text += fmt::format("  {}\n", frame);
  if (layout.per_process) text += fmt::format("    {} [{}]\n", thread, pid);
  return text + "    ";
}

std::map<std::string, uint64_t> bcc_counts(const Profile& profile, const BccLayout& layout) {
  std::map<std::string, uint64_t> counts;
  for (const auto& [key, amount] : profile.samples()) {
    std::vector<std::string> frames = profile.names_from_leaf(layout.kernel_only ? empty_stack : key.stack);
    std::ranges::transform(frames, frames.begin(), printable);
    const std::string thread = printable(profile.thread(key.thread).name);
    const Labels& labels = profile.labels(key.labels);
    const std::string pid =
        labels.contains(pid_label) ? labels.at(pid_label) : std::to_string(profile.info.pid);
    counts[layout.folded ? bcc_folded_stack(layout, thread, frames)
                         : bcc_text_stack(layout, thread, pid, frames)] +=
        static_cast<uint64_t>(amount.count);
  }
  return counts;
}

}  // namespace

void write_bcc_interval(const Profile& profile, const BccLayout& layout, Sink& out) {
  if (!layout.folded) out.write("\n");
  if (layout.timestamp) out.print("{:%H:%M:%S}\n", fmt::localtime(std::time(nullptr)));
  const std::map<std::string, uint64_t> counts = bcc_counts(profile, layout);
  std::vector<std::pair<uint64_t, std::string_view>> rising;
  rising.reserve(counts.size());
  for (const auto& [stack, count] : counts) rising.emplace_back(count, stack);
  std::ranges::sort(rising);
  for (const auto& [count, stack] : rising) out.print("{}{}\n{}", stack, count, layout.folded ? "" : "\n");
  out.flush();
}

}  // namespace clrprobe
