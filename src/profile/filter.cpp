#include "profile/filter.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "profile/ownership.h"

namespace clrprobe {
namespace {

constexpr uint8_t matches_include = 1;
constexpr uint8_t matches_exclude = 2;
constexpr uint8_t matches_focus = 4;

// Names are pasted from reports. Read as a regular expression, "Byte[]" would be an error and "[cut]" would
// match nearly every frame, so those brackets stand for themselves. So do the braces of "/orders/{id}".
std::string with_name_brackets_escaped(const std::string& pattern) {
  const bool is_marker = pattern.starts_with('[') && pattern.find(']') == pattern.size() - 1;
  std::string result;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\' && i + 1 < pattern.size()) {
      result += pattern[i++];
    } else if (pattern[i] == '[') {
      const size_t next = pattern.find_first_not_of(',', i + 1);
      if (is_marker || (next != std::string::npos && pattern[next] == ']')) result += '\\';
    } else if (pattern[i] == '{' && pattern.find_first_of("0123456789,", i) != i + 1) {
      result += '\\';
    }
    result += pattern[i];
  }
  return result;
}

// "Cart.cs" or ":12".
bool asks_for_line(const std::string& pattern) {
  static const Regex place(R"(:\d|\.(cs|fs|vb|razor))", Regex::Syntax::Perl);
  return place.is_found_in(pattern);
}

bool outlasts_folding(const Frame& frame) {
  return frame.kind == FrameKind::Application || frame.is_own() || may_hold_own_code(frame);
}

// Leaves the application's methods, the markers and the type. In a view that then has no method,
// a marker stands for those that went.
void fold_framework_frames(const Profile& profile, std::vector<FrameId>& frames, Profile& result,
                           StackId& stack, bool is_for_people) {
  const auto is_folded = [&](FrameId id) {
    const FrameKind kind = profile.frame(id).kind;
    return !outlasts_folding(profile.frame(id)) && kind != FrameKind::Marker && kind != FrameKind::Type &&
           kind != FrameKind::Endpoint;
  };
  const bool is_of_runtime =
      is_for_people && !profile.info.frame_kinds_guessed &&
      std::ranges::none_of(frames, [&](FrameId id) { return is_managed(profile.frame(id).kind); });
  const auto needs_marker = [&](Stacks view) {
    bool has_folded = false;
    for (const FrameId id : frames) {
      if (!profile.frame(id).is_in(view)) continue;
      if (outlasts_folding(profile.frame(id))) return false;
      has_folded |= is_folded(id);
    }
    return has_folded;
  };
  const bool in_physical = needs_marker(Stacks::Physical);
  const bool in_logical = needs_marker(Stacks::Logical);
  std::erase_if(frames, is_folded);
  if (!in_physical && !in_logical) return;
  // The endpoint stays the root.
  const auto endpoint =
      std::ranges::find(frames, FrameKind::Endpoint, [&](FrameId id) { return profile.frame(id).kind; });
  if (endpoint != frames.end()) {
    stack = result.push(stack, result.intern(profile.frame(*endpoint)));
    frames.erase(endpoint);
  }
  Frame marker{is_of_runtime ? "[runtime]" : "[framework]", FrameKind::Marker};
  if (in_physical != in_logical) marker.only_in = in_physical ? Stacks::Physical : Stacks::Logical;
  stack = result.push(stack, result.intern(marker));
}

}  // namespace

Filter::Filter(FilterOptions options) : options_(std::move(options)) {
  const auto compile = [&](uint8_t role, const std::vector<std::string>& texts) {
    for (const auto& text : texts)
      patterns_.push_back(
          {role, text, Regex(with_name_brackets_escaped(text), Regex::Syntax::PosixExtended)});
  };
  compile(matches_include, options_.include);
  compile(matches_exclude, options_.exclude);
  compile(matches_focus, options_.focus);
}

bool Filter::changes_nothing() const {
  return patterns_.empty() && !options_.processes && !options_.threads && !options_.fold_framework;
}

std::string Filter::describe() const {
  std::string text;
  const auto append = [&](std::string_view option, const std::vector<std::string>& patterns) {
    for (const auto& pattern : patterns)
      text += fmt::format("{}{} '{}'", text.empty() ? "" : " ", option, pattern);
  };
  append("--include", options_.include);
  append("--exclude", options_.exclude);
  append("--focus", options_.focus);
  return text;
}

uint8_t Filter::matches_of(const Frame& frame, bool is_line_implied) const {
  const std::string with_line = frame_label(frame);
  // A pattern such as "Add$" must not depend on whether a PDB was at hand.
  const std::string usual = is_line_implied && frame.line != 0
                                ? method_name(frame) + (frame.is_inferred ? inferred_mark : "")
                                : with_line;
  uint8_t matches = 0;
  for (const auto& [role, text, regex] : patterns_) {
    const std::string& label = usual != with_line && asks_for_line(text) ? with_line : usual;
    if (label.find(text) != std::string::npos || regex.is_found_in(label)) matches |= role;
  }
  return matches;
}

Profile Filter::apply(const Profile& profile, Stacks view, bool is_for_people) const {
  std::vector<uint8_t> matches(profile.frame_count());
  for (FrameId id = 0; id < matches.size(); ++id) {
    const Frame& frame = profile.frame(id);
    if (frame.is_in(view) || frame.kind == FrameKind::Endpoint)
      matches[id] = matches_of(frame, profile.info.are_lines_implied);
  }
  std::vector<Frame> process_roots;
  std::vector<uint8_t> process_matches;
  for (LabelsId id = 0; id < profile.labels_count(); ++id) {
    const std::string process = profile.process_label(id);
    process_roots.push_back(
        {fmt::format("[process {}]", process.empty() ? "unknown" : process), FrameKind::Marker});
    process_matches.push_back(matches_of(process_roots.back()));
  }
  const uint8_t required =
      (options_.include.empty() ? 0 : matches_include) | (options_.focus.empty() ? 0 : matches_focus);

  Profile result;
  result.info = profile.info;
  std::vector<std::optional<FrameId>> copies(profile.frame_count());

  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    std::vector<FrameId> frames = profile.frames_from_root(key.stack);
    uint8_t found = options_.processes ? process_matches[key.labels] : 0;
    for (const FrameId frame : frames) found |= matches[frame];
    if (found != required) {
      result.info.is_total_counted = false;
      continue;
    }
    const Frame& process_root = process_roots[key.labels];
    const bool has_process_root = !frames.empty() && profile.frame(frames.front()) == process_root;
    if (has_process_root) frames.erase(frames.begin());
    const bool is_process_in_focus =
        (options_.processes || has_process_root) && (process_matches[key.labels] & matches_focus);
    if ((found & matches_focus) && !is_process_in_focus) {
      frames.erase(frames.begin(), std::find_if(frames.begin(), frames.end(), [&](FrameId frame) {
                     return matches[frame] & matches_focus;
                   }));
    }

    const Thread& thread = profile.thread(key.thread);
    StackId stack = empty_stack;
    if (options_.processes || has_process_root) stack = result.push(stack, result.intern(process_root));
    if (options_.threads) stack = result.push_marker(stack, fmt::format("[thread {}]", thread_label(thread)));
    if (options_.fold_framework) fold_framework_frames(profile, frames, result, stack, is_for_people);
    for (const FrameId frame : frames) {
      if (!copies[frame]) copies[frame] = result.intern(profile.frame(frame));
      stack = result.push(stack, *copies[frame]);
    }
    result.add({stack, result.intern(thread), key.heap, result.intern(profile.labels(key.labels))}, amount);
  }

  if (const double whole = profile.total().value; !patterns_.empty() && whole > 0) {
    result.info.notes.push_back(fmt::format("filtered by {} to {:.1f}% of the recording", describe(),
                                            100 * result.total().value / whole));
  }
  return result;
}

}  // namespace clrprobe
