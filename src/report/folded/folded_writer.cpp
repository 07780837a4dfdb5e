#include "report/numbers.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

double folded_value(ProfileKind kind, const Amount& amount) {
  // Another tool's CPU profile may have the time and no count of samples.
  if (kind == ProfileKind::Cpu && amount.count > 0) return amount.count;
  return traits_of(kind).unit == Unit::Nanoseconds ? amount.value / 1000 : amount.value;
}

class FoldedStacks {
 public:
  explicit FoldedStacks(const Profile& profile) : profile_(profile), labels_(profile.frame_count()) {
    for (FrameId id = 0; id < labels_.size(); ++id) {
      for (const char& c : frame_label(profile.frame(id))) {
        labels_[id] += c == ';' ? std::string_view("\\x3b") : std::string_view(&c, 1);
      }
    }
  }

  void write(StackId stack, Sink& out) const {
    if (stack == empty_stack) out.write("[no stack]");
    std::string_view separator;
    for (const FrameId frame : profile_.frames_from_root(stack)) {
      out.write(std::exchange(separator, ";"));
      out.write(labels_[frame]);
    }
  }

 private:
  const Profile& profile_;
  std::vector<std::string> labels_;
};

}  // namespace

void write_folded(const Profile& profile, Sink& out) {
  const FoldedStacks stacks(profile);
  CarryingRounder round;
  for (const Row& row : Summary(profile).rows(Grouping::Stack)) {
    stacks.write(row.id, out);
    out.print(" {}\n", round.text(folded_value(profile.info.kind, row.amount), profile.info.decimals));
  }
}

// Two values a line, as flamegraph.pl takes them for a differential flame graph.
void write_folded(const Comparison& comparison, Sink& out) {
  const FoldedStacks stacks(comparison.both());
  const double divisor = traits_of(comparison.both().info.kind).unit == Unit::Nanoseconds ? 1000 : 1;
  const int decimals = std::max(3, comparison.both().info.decimals);
  for (const Change& change : comparison.changes(Grouping::Stack)) {
    stacks.write(change.id, out);
    out.print(" {:.{}f} {:.{}f}\n", change.before / divisor, decimals, change.after / divisor, decimals);
  }
}

}  // namespace clrprobe
