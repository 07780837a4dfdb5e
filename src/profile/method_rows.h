#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/charges.h"

namespace clrprobe {

// The kinds of work that an amount is made of.
class WorkShares {
 public:
  void add(const std::string& work, double value) { values_[work] += value; }
  std::string largest() const;
  // "String via Concat"; "String via Concat 70%, String[] via Split 25%, …"; or, if no type stands out,
  // "several types via ToListAsync".
  std::string text() const;

 private:
  std::map<std::string, double> values_;
};

struct LineRow {
  std::string line;  // As ChargeText::line.
  std::optional<FrameId> frame;
  Amount amount;
  WorkShares work;
};

struct MethodRow {
  std::string name;
  Amount amount;
  Amount with_callees;
  std::vector<LineRow> lines;  // Largest first.
};

// Largest first, and what is outside own code last. A method that only calls others has an amount of 0.
std::vector<MethodRow> method_rows(const Profile& profile, Scope scope);

// Of all those methods together, largest first.
std::vector<std::pair<const MethodRow*, const LineRow*>> lines_of(const std::vector<MethodRow>& methods);
// "Shop.Cart.Add (Cart.cs:12)", "Shop.Cart.Add [no line: no PDB]", "[outside your code] Serilog".
std::string place_text(const MethodRow& method, const LineRow& line);

struct StackRow {
  std::vector<std::string> labels;  // From the leaf.
  Amount amount;
  WorkShares work;
};

struct OwnStacks {
  std::vector<StackRow> largest;
  size_t count = 0;  // Of all.
};

// They hold only the user's frames, a recursive one once, and the markers and endpoint above them.
OwnStacks own_stacks(const Profile& profile, size_t most_rows);

}  // namespace clrprobe
