#pragma once

#include <string>
#include <vector>

namespace clrprobe {

// Numbers right-aligned in columns as wide as they need, then a name, which may be of any length.
class Table {
 public:
  // The headings are set in capitals.
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> cells);
  // The line of headings, then one for each row.
  std::vector<std::string> lines() const;
  size_t name_column() const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::vector<size_t> widths_;
};

// A name that is too long loses what says least: first its generic arguments, then its start.
std::string shortened_name(const std::string& name, size_t characters);

}  // namespace clrprobe
