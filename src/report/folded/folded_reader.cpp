#include <fmt/core.h>

#include <array>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "profile/kinds.h"
#include "report/readers.h"

namespace clrprobe {
namespace {

constexpr size_t max_folded_names = 2'000'000;

class FoldedParser {
 public:
  explicit FoldedParser(ProfileKind kind) {
    profile_.info.frame_kinds_guessed = true;
    // Folded CPU stacks count samples, and the time that one stands for is not in the file.
    profile_.info.kind = kind == ProfileKind::Cpu ? ProfileKind::Events : kind;
  }

  void add_line(std::string_view line, size_t number) {
    const size_t blank = line.find_last_of(" \t");
    double value = 0;
    if (!parse_number(line.substr(blank + 1), value))
      refuse(line, number, "does not end in a space and a number");
    if (!(value >= 0 && value < 1e19)) refuse(line, number, "has a value that is negative or too large");

    const ProfileKind kind = profile_.info.kind;
    const bool ends_in_type = traits_of(kind).unit == Unit::Size || kind == ProfileKind::Exceptions;
    StackId stack = empty_stack;
    for (std::string_view rest = line.substr(0, blank + 1); !rest.empty();) {
      const std::string_view name = trim(take_until(rest, ";"));
      if (!name.empty())
        stack = push_within_limit(profile_, stack, frame_of(name, ends_in_type && rest.empty()));
    }
    if (stack == empty_stack) refuse(line, number, "has no frames before its number");
    const std::string_view frames = trim(line.substr(0, blank));
    const size_t earlier_blank = frames.find_last_of(" \t;");
    double earlier_value = 0;
    has_two_values_ = has_two_values_ && earlier_blank != std::string::npos && frames[earlier_blank] != ';' &&
                      parse_number(frames.substr(earlier_blank + 1), earlier_value);

    while (profile_.info.decimals < max_decimals && !is_whole(value * std::pow(10, profile_.info.decimals)))
      ++profile_.info.decimals;
    total_ += value;
    const Unit unit = traits_of(kind).unit;
    profile_.add({stack},
                 {unit == Unit::Nanoseconds ? value * 1000 : value, unit == Unit::Count ? value : 0});
  }

  Profile finish() {
    // No more digits than a double has.
    int& decimals = profile_.info.decimals;
    while (decimals > 0 && total_ * std::pow(10, decimals) > 1e15) --decimals;
    if (has_two_values_ && !profile_.samples().empty()) {
      profile_.info.notes.emplace_back(
          "every line ends in two numbers, as in a difference; only the last was taken as the value");
    }
    return std::move(profile_);
  }

  // Removes the piece and its separator from the text.
  static std::string_view take_until(std::string_view& text, std::string_view separator) {
    const std::string_view piece = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(piece.size() + separator.size(), text.size()));
    return piece;
  }

 private:
  static bool is_whole(double value) { return std::abs(value - std::round(value)) <= value * 1e-14; }

  static bool parse_number(std::string_view text, double& value) {
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
    return parsed.ec == std::errc() && parsed.ptr == text.data() + text.size();
  }

  [[noreturn]] static void refuse(std::string_view line, size_t number, std::string_view fault) {
    constexpr size_t shown = 60;
    throw Error(
        fmt::format("line {} {}: {}{}", number, fault, line.size() > shown ? "..." : "",
                    line.substr(line.size() - std::min(shown, line.size()))),
        "give a pprof file (saved with -o FILE.pb.gz), or folded stacks: lines of `root;...;leaf VALUE`");
  }

  FrameId frame_of(std::string_view name, bool is_type) {
    if (profile_.frame_count() > max_folded_names) {
      throw Error(fmt::format("it has more than the limit of {} different names", max_folded_names));
    }
    const auto [it, is_new] = frames_[is_type].try_emplace(name);
    if (is_new)
      it->second =
          profile_.intern(Frame{std::string(name), is_type ? FrameKind::Type : guess_frame_kind(name)});
    return it->second;
  }

  Profile profile_;
  double total_ = 0;
  bool has_two_values_ = true;
  std::array<std::unordered_map<std::string_view, FrameId>, 2> frames_;
};

}  // namespace

Profile parse_folded(std::string_view text, const ReadOptions& options) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const std::string_view line_end = text.find('\n') == std::string::npos ? "\r" : "\n";
  FoldedParser parser(options.kind.value_or(ProfileKind::Events));
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = FoldedParser::take_until(text, line_end);
    // On any line, since files get joined with cat.
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    line = trim(line);
    if (!line.empty() && line != "#" && !line.starts_with("# ")) parser.add_line(line, number);
  }
  return parser.finish();
}

}  // namespace clrprobe
