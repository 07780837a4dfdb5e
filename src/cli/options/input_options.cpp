#include "cli/options/input_options.h"

#include <fmt/core.h>
#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/options/moment.h"
#include "profile/kinds.h"

namespace clrprobe {

void ChoiceOptions::add_to(Options& options, const std::string& prefix, const std::string& remark) {
  flag_prefix = prefix;
  options.list(prefix + "from", "TIME", from,
               "Only intervals from then on: 03:00, '2026-12-30 03:00', or 15m for that long ago" + remark);
  options.list(prefix + "to", "TIME", to, "Only intervals until then" + remark);
  options.list(prefix + "label", "NAME=VALUE", labels,
               "Only samples with this label, such as pod=shop-7d9f; may repeat" + remark);
}

void ChoiceOptions::apply_to(Selection& selection) const {
  const uint64_t now_ns = clock_ns(CLOCK_REALTIME);
  if (!from.empty() || !to.empty()) {
    const auto moment = [&](const char* flag, const std::vector<std::string>& texts) {
      return texts.empty() ? std::nullopt
                           : std::optional(parse_moment(flag_prefix + flag, texts.back(), now_ns));
    };
    selection.from_unix_ns = moment("from", from);
    selection.to_unix_ns = moment("to", to);
  }
  if (selection.from_unix_ns && selection.to_unix_ns && *selection.from_unix_ns >= *selection.to_unix_ns)
    throw Error(fmt::format("{0}from is not before {0}to", flag_prefix),
                "give the dates too, if the time crosses midnight or is yet to come", ExitStatus::Usage);

  LabelChoice own;
  for (const std::string& text : labels) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos)
      throw Error(fmt::format("{}label: '{}' has no '='", flag_prefix, text), "give one such as service=Shop",
                  ExitStatus::Usage);
    std::string name(trim(std::string_view(text).substr(0, equals)));
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    selection.labels.erase(name);
    own.emplace(name, trim(std::string_view(text).substr(equals + 1)));
  }
  selection.labels.merge(own);
}

void InputOptions::add_to(Options& options) {
  std::vector<std::string> kinds;
  kinds.reserve(kind_traits.size());
  for (const KindTraits& kind : kind_traits) kinds.emplace_back(kind.name);
  options.choice("--kind", kinds, kind_,
                 "Which kind to take from several files, and what a folded file's numbers measure");
  choice_.add_to(options, "--", "");
  options.text("--sample-type", "NAME", read_options_.sample_type,
               "Which of a pprof file's values to show, such as alloc_objects");
  options.flag("--lines", read_options_.lines,
               "Keep source lines in every format, in another tool's file, and in a comparison");
}

Selection InputOptions::selection() const {
  Selection selection{.kind = profile_kind_named(kind_)};
  choice_.apply_to(selection);
  return selection;
}

Profile InputOptions::read(const std::vector<std::string>& paths, const Selection& selection,
                           std::optional<ProfileKind> assumed_kind) const {
  ReadOptions options = read_options_;
  options.kind = selection.kind ? selection.kind : assumed_kind;
  return read_collection(paths, selection, options);
}

}  // namespace clrprobe
