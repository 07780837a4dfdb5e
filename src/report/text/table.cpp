#include "report/text/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "profile/charges.h"

namespace clrprobe {
namespace {

bool starts_character(char utf8) {
  return (utf8 & 0xc0) != 0x80;
}

size_t characters_in(const std::string& utf8) {
  return std::count_if(utf8.begin(), utf8.end(), starts_character);
}

}  // namespace

Table::Table(std::vector<std::string> headings) : widths_(headings.size() - 1) {
  for (std::string& heading : headings) {
    for (char& c : heading) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  for (size_t i = 0; i < widths_.size(); ++i) widths_[i] = std::max(widths_[i], characters_in(cells.at(i)));
  rows_.push_back(std::move(cells));
}

std::vector<std::string> Table::lines() const {
  std::vector<std::string> result;
  for (const auto& cells : rows_) {
    std::string line = "  ";
    for (size_t i = 0; i < widths_.size(); ++i) line += fmt::format("{:>{}}  ", cells[i], widths_[i]);
    result.push_back(line + cells.back());
  }
  return result;
}

size_t Table::name_column() const {
  size_t column = 2;
  for (const size_t width : widths_) column += width + 2;
  return column;
}

std::string shortened_name(const std::string& name, size_t characters) {
  if (characters_in(name) <= characters) return name;
  std::string plain = without_arguments(name, "<…>");
  if (characters_in(plain) <= characters) return plain;
  size_t start = plain.size();
  for (size_t kept = 1; kept < characters; kept += starts_character(plain[start])) --start;
  // Whole parts of a name read better than ragged ends, unless that would leave little.
  const size_t dot = plain.find('.', start - 1);
  if (dot != std::string::npos && (dot + 1 - start) * 2 < plain.size() - start) start = dot + 1;
  return "…" + plain.substr(start);
}

}  // namespace clrprobe
