#include "report/text/text_tables.h"

#include <algorithm>

#include "profile/markers.h"
#include "report/numbers.h"
#include "report/text/table.h"

namespace clrprobe {
namespace {

constexpr size_t default_rows = 10;
constexpr size_t default_rows_with_by = 25;
constexpr size_t default_stacks = 5;
constexpr size_t default_lines = 4;
constexpr size_t own_stack_frames = 12;

std::string with_work(const std::string& place, const WorkShares& work) {
  const std::string text = work.text();
  return place.empty() || text.empty() ? place + text : place + "  " + text;
}

void write_lines_of(const Table& table, Sink& out) {
  for (const std::string& line : table.lines()) out.print("{}\n", line);
}

void add_lines(Table& table, const AmountColumns& columns, const MethodRow& method, size_t limit) {
  Amount rest;
  for (size_t i = 0; i < method.lines.size(); ++i) {
    const LineRow& line = method.lines[i];
    const std::string text = line.line == unseen_marker ? line.line + "  counted, but no sample shows where"
                                                        : with_work(line.line, line.work);
    if (i >= limit && method.lines.size() > limit + 1) {
      rest += line.amount;
    } else if (!text.empty()) {
      table.add(columns.cells(line.amount, "  " + text, ""));
    }
  }
  if (rest.value > 0)
    table.add(columns.cells(rest, fmt::format("  {} more", method.lines.size() - limit), ""));
}

}  // namespace

void write_text_findings(const std::vector<Findings>& all, Sink& out) {
  for (const Findings& findings : all) {
    out.print("\n{}\n", findings.title);
    if (findings.rows.empty()) continue;
    Table table(findings.headings);
    for (const Findings::Row& row : findings.rows) table.add(row.cells);
    const std::vector<std::string> lines = table.lines();
    out.print("{}\n", lines[0]);
    for (size_t i = 0; i < findings.rows.size(); ++i) {
      out.print("{}\n", lines[i + 1]);
      for (const std::string& remark : findings.rows[i].remarks)
        out.print("{:{}}{}\n", "", table.name_column() + 2, remark);
    }
  }
}

size_t row_limit(const TableOptions& options, Grouping grouping) {
  if (options.top) return *options.top == 0 ? SIZE_MAX : *options.top;
  if (options.by) return default_rows_with_by;
  return grouping == Grouping::Stack ? default_stacks : default_rows;
}

AmountColumns::AmountColumns(const Profile& profile)
    : kind_(traits_of(profile.info.kind)),
      decimals_(profile.info.decimals),
      total_(profile.total()),
      is_estimate_(profile.is_estimate()) {}

std::vector<std::string> AmountColumns::headings(const std::string& name, bool with_callees) const {
  std::vector<std::string> result{std::string(kind_.value_heading)};
  if (is_estimate_) result.emplace_back("95% CI");
  result.emplace_back("share");
  if (with_callees) result.emplace_back("w/callees");
  if (has_counts()) result.emplace_back(kind_.count_heading);
  result.push_back(name);
  return result;
}

std::vector<std::string> AmountColumns::cells(const Amount& amount, const std::string& name,
                                              const std::optional<std::string>& with_callees) const {
  std::vector<std::string> result{format_value(amount.value, kind_.unit, decimals_)};
  if (is_estimate_) result.push_back("±" + format_value(amount.margin(), kind_.unit));
  result.push_back(share(amount.value));
  if (with_callees) result.push_back(*with_callees);
  if (has_counts()) result.push_back(format_count(amount.count));
  result.push_back(name);
  return result;
}

std::string AmountColumns::share(double value) const {
  return format_share(value, total_.value);
}

std::string shown_of_all(size_t limit, size_t all) {
  return limit < all ? fmt::format(" ({} of {})", limit, format_count(all)) : "";
}

void write_method_table(const Profile& profile, Scope scope, const TableOptions& options, Sink& out) {
  std::vector<MethodRow> rows = method_rows(profile, scope);
  std::erase_if(rows, [](const MethodRow& row) { return row.lines.empty(); });
  if (rows.empty()) {
    if (options.by) out.write("\nThis recording has no methods.\n");
    return;
  }
  const size_t limit = row_limit(options, Grouping::Method);
  const size_t methods = rows.size() - (rows.back().name == outside_own_code);
  out.print("\n{}{}\n",
            scope == Scope::OwnCode ? "Your code, with the libraries that it calls" : "Top methods",
            shown_of_all(limit, methods));
  const AmountColumns columns(profile);
  const bool has_lines = ChargeNamer(profile).has_lines();
  Table table(columns.headings(has_lines ? "method, and its lines" : "method", true));
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i >= limit && i < methods) continue;
    const MethodRow& row = rows[i];
    table.add(columns.cells(row.amount, row.name, i < methods ? columns.share(row.with_callees.value) : ""));
    if (scope == Scope::OwnCode || !row.lines.front().line.empty() || row.lines.size() > 1)
      add_lines(table, columns, row, options.top == 0 || options.by ? SIZE_MAX - 1 : default_lines);
  }
  write_lines_of(table, out);
  if (!has_lines && scope == Scope::OwnCode)
    out.write("  No row has a line: this was recorded without them.\n");
}

void write_line_table(const Profile& profile, const TableOptions& options, Sink& out) {
  const std::vector<MethodRow> methods = method_rows(profile, usual_scope(profile));
  const auto rows = lines_of(methods);
  const size_t limit = row_limit(options, Grouping::Line);
  out.print("\nTop lines{}\n", shown_of_all(limit, rows.size()));
  const AmountColumns columns(profile);
  Table table(columns.headings("line"));
  for (size_t i = 0; i < std::min(limit, rows.size()); ++i) {
    const auto& [method, line] = rows[i];
    table.add(columns.cells(line->amount, with_work(place_text(*method, *line), line->work)));
  }
  write_lines_of(table, out);
}

void write_own_stacks(const Profile& profile, const TableOptions& options, Sink& out) {
  const size_t limit = row_limit(options, Grouping::Stack);
  const auto [rows, count] = own_stacks(profile, limit);
  out.print("\nTop stacks{}, by your own frames; --by stack shows all frames\n", shown_of_all(limit, count));
  const AmountColumns columns(profile);
  Table table(columns.headings("stack, leaf first"));
  for (const StackRow& row : rows)
    table.add(columns.cells(row.amount, with_work(row.labels.front(), row.work)));
  const std::vector<std::string> lines = table.lines();
  out.print("{}\n", lines[0]);
  for (size_t i = 0; i < rows.size(); ++i) {
    out.print("{}{}\n", i > 0 ? "\n" : "", lines[i + 1]);
    const std::vector<std::string>& labels = rows[i].labels;
    for (size_t depth = 1; depth < labels.size(); ++depth) {
      // The root, which may be the endpoint, stays.
      if (depth == own_stack_frames && depth + 2 < labels.size()) {
        out.print("{:{}}... {} more\n", "", table.name_column(), labels.size() - 1 - depth);
        depth = labels.size() - 1;
      }
      out.print("{:{}}{}\n", "", table.name_column(), labels[depth]);
    }
  }
}

}  // namespace clrprobe
