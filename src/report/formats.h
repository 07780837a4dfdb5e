#pragma once

#include <string_view>
#include <vector>

#include "report/writers.h"

namespace clrprobe {

struct Format {
  std::string_view name;
  std::vector<std::string_view> endings;  // The usual one first.
  void (*write)(const Profile&, const TableOptions&, Sink&);
  void (*write_comparison)(const Comparison&, const TableOptions&, Sink&) = nullptr;
  Stacks usual_stacks = Stacks::Physical;
  bool keeps_both_views = false;

  bool is_for_people() const { return usual_stacks == Stacks::Logical; }
  // The others have source lines only when asked.
  bool takes_implied_lines() const { return is_for_people() || keeps_both_views; }
};

const std::vector<Format>& all_formats();

// Both give null if there is none. Letter case in a path is ignored.
const Format* format_named(std::string_view name);
const Format* format_of_path(std::string_view path);

}  // namespace clrprobe
