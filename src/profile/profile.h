#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>
#include "profile/amount.h"
#include "profile/stack_table.h"

namespace clrprobe {

// profile/kinds.h has the unit of each one's Amount::value.
enum class ProfileKind : uint8_t {
  Alloc,
  Exceptions,
  Locks,
  Cpu,
  OffCpu,
  Calls,
  Events,
  Heap,
  Leaks,
  Waits,
  Gc
};

// How complete a recording is. Every report states it.
struct Quality {
  uint64_t samples = 0;
  uint64_t lost_samples = 0;
  uint64_t cut_stacks = 0;     // Deeper than the limit; their root is "[cut]".
  uint64_t broken_stacks = 0;  // Not unwound to the thread's root; their root is "[incomplete]".
  uint64_t frames = 0;         // Frames of managed or generated code, over all samples.
  uint64_t unnamed_frames = 0;
};

inline constexpr int max_decimals = 30;

struct ProfileInfo {
  ProfileKind kind = ProfileKind::Alloc;
  uint32_t pid = 0;
  std::string command;
  std::string program;       // "Shop"
  std::string runtime;       // ".NET 8.0.15, server GC"
  std::string route;         // How the samples were taken.
  std::string why_physical;  // If logical stacks were wanted, and could not be had.
  uint64_t start_unix_ns = 0;
  uint64_t duration_ns = 0;
  std::string sample_type;  // Only in another tool's file: its own name for the value, "inuse_space".
  bool frame_kinds_guessed =
      false;             // From names alone: good for colours, too weak to pick a sample's method.
  int decimals = 0;      // How many digits after the point the values of a folded file have.
  uint64_t cost_ns = 0;  // What the recording took of the target's time, by estimate; 0 if that is not known.
  bool is_total_counted = false;   // However uncertain the rows are, their sum is not.
  bool are_lines_implied = false;  // Nobody asked for them, so formats that programs read leave them out.
  std::optional<int> exit_status;  // If it covers a command from its start to its own exit.
  Assemblies assemblies;           // Those whose origin was looked for.
  std::vector<std::string> mine;   // The patterns of --mine.
  Quality quality;
  std::map<std::string, double, std::less<>>
      figures;                     // What else was measured; docs/formats.md has the names.
  std::vector<std::string> notes;  // Caveats that belong in the report.
};

// 0 if it was not measured.
inline double figure_of(const ProfileInfo& info, std::string_view name) {
  const auto found = info.figures.find(name);
  return found == info.figures.end() ? 0 : found->second;
}

// The time in which the values came about. What an agent finds alive was made since it first saw the process.
uint64_t accrual_ns(const ProfileInfo& info);

using Samples = std::unordered_map<SampleKey, Amount, SampleKeyHash>;

Amount total_of(const Samples& samples);

// An amount for each stack, thread, heap and set of labels.
class Profile : public StackTable {
 public:
  void add(const SampleKey& key, const Amount& amount) { samples_[key] += amount; }
  // Samples whose ids are those of another table.
  void add_all(const StackTable& table, const Samples& samples);

  const Samples& samples() const { return samples_; }
  Samples& samples() { return samples_; }
  std::vector<const Samples::value_type*> ordered_samples() const { return in_order(samples_); }
  Amount total() const;
  // Whether any value has a sampling error.
  bool is_estimate() const;

  // "4312 Shop", or "4312 Shop on shop-7d9f": by the labels, or else the profile's own. Empty if neither
  // tells.
  std::string process_label(LabelsId id) const;

  ProfileInfo info;

 private:
  // By key, so that the same samples always give the same file.
  static std::vector<const Samples::value_type*> in_order(const Samples& samples);

  Samples samples_;
};

// Printable, with the line if there is one: "Shop.Cart.Add (Cart.cs:12)", "Shop.Cart.Add (IL_001a)".
std::string method_label(const Frame& frame);
// The same without the line, even where another tool's name ends in one.
std::string method_name(const Frame& frame);
// "Cart.cs:12", "IL_001a", or empty.
std::string line_label(const Frame& frame);
inline constexpr const char* inferred_mark = " [inferred]";
// The same, and marked if it is inferred.
std::string frame_label(const Frame& frame);

// Printable: "4312 .NET TP Worker".
std::string thread_label(const Thread& thread);

}  // namespace clrprobe
