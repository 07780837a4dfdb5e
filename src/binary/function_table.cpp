#include "binary/function_table.h"

#include <algorithm>

#include "binary/frame_description.h"

namespace clrprobe {

FunctionTable::FunctionTable(const ElfFile& file)
    : header_(file.section(".eh_frame_hdr").value_or(ElfSection())) {
  // The one encoding that linkers write: version 1, then a relative pointer, a count and 32-bit rows.
  constexpr uint32_t usual_encodings = 0x3b031b01;
  if (load<uint32_t>(header_.bytes, 0) != usual_encodings) return;
  const uint64_t count = load<uint32_t>(header_.bytes, 8).value_or(0);
  const auto table = slice(header_.bytes, 12, count * sizeof(SearchRow));
  constexpr uint64_t max_functions = 1'000'000;
  if (!table || count > max_functions) return;
  rows_ = {reinterpret_cast<const SearchRow*>(table->data()), count};
  descriptions_ = file.section(".eh_frame").value_or(ElfSection());
}

std::optional<Function> FunctionTable::function_at(uint64_t address) const {
  const auto found = find(address);
  return found ? std::optional(found->function) : std::nullopt;
}

std::optional<FunctionTable::Described> FunctionTable::find(uint64_t address) const {
  const auto distance = static_cast<int64_t>(address - header_.address);
  const auto after = std::partition_point(rows_.begin(), rows_.end(),
                                          [&](const SearchRow& row) { return row.function <= distance; });
  if (after == rows_.begin()) return std::nullopt;
  const SearchRow& row = *std::prev(after);
  const uint64_t start = header_.address + row.function;
  // After its length and CIE come the function's start and size. The start must agree with the row,
  // which also proves that the fields are 32 bits wide.
  const uint64_t start_field = header_.address + row.description + 8;
  const auto fields = load<std::array<int32_t, 2>>(descriptions_.bytes, start_field - descriptions_.address);
  if (!fields || start_field + (*fields)[0] != start) return std::nullopt;
  const Function function{start, start + static_cast<uint32_t>((*fields)[1])};
  if (!function.contains(address)) return std::nullopt;
  return Described{function, start_field - 8 - descriptions_.address};
}

std::vector<Function> FunctionTable::functions() const {
  std::vector<Function> all;
  for (const SearchRow& row : rows_) {
    if (const auto function = function_at(header_.address + row.function)) all.push_back(*function);
  }
  return all;
}

std::optional<UnwindRule> FunctionTable::rule_at(uint64_t address) const {
  const auto found = find(address);
  if (!found) return std::nullopt;
  return described_rule_at(descriptions_.bytes, found->description, found->function.start, address);
}

}  // namespace clrprobe
