#pragma once

#include <vector>

#include "profile/method_changes.h"
#include "profile/summary.h"

namespace clrprobe {

enum class Basis : uint8_t { Rates, Totals };

struct ComparisonOptions {
  std::optional<Basis> basis;  // Otherwise rates, unless both cover a whole run or a duration is unknown.
  bool matches_lines = false;  // Otherwise the lines of a method are one frame.
};

// Two recordings of one kind, their frames matched by name.
class Comparison {
 public:
  static constexpr ThreadId before_thread = 1;
  static constexpr ThreadId after_thread = 2;

  // Throws if the two measure different things, or if rates are asked for and cannot be had.
  Comparison(const Profile& before, const Profile& after, const ComparisonOptions& options = {});

  // Largest difference first, whatever its sign.
  std::vector<Change> changes(Grouping grouping) const;
  std::vector<MethodChange> methods(Scope scope) const { return method_changes(before_, after_, scope); }
  Change total() const { return Change::between(before_.total(), after_.total()); }

  // One profile in which each recording is one thread, so that the two share their frames and stacks.
  const Profile& both() const { return both_; }
  // Each by itself, with its lines and in the terms of the comparison.
  const Profile& before() const { return before_; }
  const Profile& after() const { return after_; }
  bool is_per_second() const { return basis_ == Basis::Rates; }
  std::optional<double> jit_share_before() const { return jit_share_before_; }
  std::optional<double> jit_share_after() const { return jit_share_after_; }

 private:
  Profile in_common_terms(const Profile& profile) const;
  void merge(const Profile& profile, ThreadId thread, std::unordered_map<std::string, FrameId>& by_label);

  Basis basis_;
  bool matches_lines_;
  Profile before_;
  Profile after_;
  Profile both_;
  std::optional<double> jit_share_before_;
  std::optional<double> jit_share_after_;
};

}  // namespace clrprobe
