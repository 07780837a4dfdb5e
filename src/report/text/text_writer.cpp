#include <algorithm>

#include "profile/merge.h"
#include "report/findings.h"
#include "report/heading.h"
#include "report/numbers.h"
#include "report/text/table.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

constexpr size_t default_rows = 10;
constexpr size_t default_rows_with_by = 25;
constexpr size_t overview_stacks = 5;
constexpr size_t overview_stack_lines = 24;
constexpr size_t overview_caller_characters = 90;
constexpr size_t shortest_folded_recursion = 4;

std::string heap_marks(const Row& row) {
  std::string marks;
  for (const auto& [heap, value] :
       {std::pair(Heap::Large, row.large_heap_value), std::pair(Heap::Pinned, row.pinned_heap_value)}) {
    if (value <= 0) continue;
    std::string share = value < row.amount.value ? format_share(value, row.amount.value) + " " : "";
    if (share == "0.0% ") share = "<0.1% ";
    marks += fmt::format("  [{}{} object heap]", share, name_of(heap));
  }
  return marks;
}

void write_findings(const std::vector<Findings>& all, Sink& out) {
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

class TextReport {
 public:
  TextReport(const Profile& profile, const TableOptions& options, Sink& out)
      : profile_(profile),
        options_(options),
        out_(out),
        summary_(profile),
        kind_(traits_of(profile.info.kind)),
        total_(profile.total()),
        is_estimate_(profile.is_estimate()) {}

  void write_section(Grouping grouping) {
    const std::string noun(name_of(grouping));
    std::vector<Row> rows = summary_.rows(grouping);
    if (rows.empty()) {
      if (options_.by) out_.print("\nThis recording has no {}.\n", plural_of(grouping));
      return;
    }
    const size_t all = rows.size();
    rows.resize(std::min(all, row_limit(grouping)));
    out_.print("\nTop {}{}\n", plural_of(grouping),
               rows.size() < all ? fmt::format(" ({} of {})", rows.size(), format_count(all)) : "");

    Table table(headings(grouping, noun));
    for (const Row& row : rows) table.add(cells(grouping, row));
    write_table(table, grouping, rows);
  }

  void write_changes(const Comparison& comparison, Grouping grouping, bool grown) {
    std::vector<Change> changes = comparison.changes(grouping);
    std::erase_if(changes,
                  [&](const Change& change) { return grown ? change.delta() <= 0 : change.delta() >= 0; });
    if (changes.empty()) return;
    changes.resize(std::min(changes.size(), row_limit(grouping)));
    out_.print("\nTop {}s that {}\n", name_of(grouping), grown ? "grew" : "shrank");

    std::vector<std::string> headings{"before", "after", "change", "percent", std::string(name_of(grouping))};
    if (is_estimate_) headings.insert(headings.begin() + 3, "95% CI");
    Table table(headings);
    const auto format = [&](double value) { return format_compared(comparison, value); };
    for (const Change& change : changes) {
      std::vector<std::string> row{format(change.before), format(change.after),
                                   (grown ? "+" : "") + format(change.delta()), format_growth(change),
                                   summary_.row_label(grouping, change.id)};
      if (is_estimate_) row.insert(row.begin() + 3, "±" + format(change.margin));
      table.add(std::move(row));
    }
    write_table(table, grouping, changes);
  }

  size_t row_limit(Grouping grouping) const {
    if (options_.top) return *options_.top == 0 ? SIZE_MAX : *options_.top;
    if (options_.by) return default_rows_with_by;
    return grouping == Grouping::Stack ? overview_stacks : default_rows;
  }

 private:
  template <typename Rows>
  void write_table(const Table& table, Grouping grouping, const Rows& rows) {
    const std::vector<std::string> lines = table.lines();
    const bool are_stacks = grouping == Grouping::Stack;
    out_.print("{}\n", lines[0]);
    for (size_t i = 0; i < rows.size(); ++i) {
      out_.print("{}{}\n", are_stacks && i > 0 ? "\n" : "", lines[i + 1]);
      if (are_stacks) write_callers(profile_.caller(rows[i].id), table.name_column());
    }
  }

  bool has_counts() const { return !kind_.count_heading.empty() && total_.count > 0; }

  std::vector<std::string> headings(Grouping grouping, const std::string& noun) const {
    std::vector<std::string> result{std::string(kind_.value_heading)};
    if (is_estimate_) result.emplace_back("95% CI");
    result.emplace_back("share");
    if (grouping == Grouping::Method) result.emplace_back("w/callees");
    if (has_counts()) result.emplace_back(kind_.count_heading);
    result.push_back(grouping == Grouping::Stack ? "stack, leaf first" : noun);
    return result;
  }

  std::vector<std::string> cells(Grouping grouping, const Row& row) const {
    std::vector<std::string> result{format_value(row.amount.value, kind_.unit, profile_.info.decimals)};
    if (is_estimate_) result.push_back("±" + format_value(row.amount.margin(), kind_.unit));
    result.push_back(format_share(row.amount.value, total_.value));
    if (grouping == Grouping::Method) result.push_back(format_share(row.inclusive_value, total_.value));
    if (has_counts()) result.push_back(format_count(row.amount.count));
    result.push_back(summary_.row_label(grouping, row.id) + heap_marks(row));
    return result;
  }

  void write_callers(StackId stack, size_t indent) {
    for (size_t lines = 0; stack != empty_stack; ++lines) {
      if (!options_.by && lines == overview_stack_lines) {
        out_.print("{:{}}... {} more; --by stack shows all\n", "", indent,
                   profile_.frames_from_root(stack).size());
        return;
      }
      const FrameId frame = profile_.leaf(stack);
      size_t repeats = 0;
      StackId rest = stack;
      for (; rest != empty_stack && profile_.leaf(rest) == frame; rest = profile_.caller(rest)) ++repeats;
      const bool folds = repeats >= shortest_folded_recursion;
      out_.print("{:{}}{}{}\n", "", indent,
                 shortened_name(summary_.label(frame), options_.by ? SIZE_MAX : overview_caller_characters),
                 folds ? fmt::format("  [{} times]", repeats) : "");
      stack = folds ? rest : profile_.caller(stack);
    }
  }

  const Profile& profile_;
  const TableOptions& options_;
  Sink& out_;
  Summary summary_;
  const KindTraits& kind_;
  Amount total_;
  bool is_estimate_;
};

}  // namespace

void write_text_heading(const Heading& heading, Sink& out) {
  out.print("{}\n", heading.title);
  for (const Fact& fact : heading.facts) out.print("  {:<9} {}\n", fact.name, fact.text);
}

void write_text(const Profile& profile, const TableOptions& tables, Sink& out) {
  write_text_heading(heading_of(profile), out);
  write_text_table(profile, tables, out);
}

void write_text_table(const Profile& profile, const TableOptions& tables, Sink& out) {
  TextReport report(profile, tables, out);
  if (tables.by) return report.write_section(*tables.by);
  if (count_processes(profile) > 1) report.write_section(Grouping::Process);
  write_findings(findings_of(profile, report.row_limit(Grouping::Type)), out);
  if (profile.info.kind == ProfileKind::Waits) return;
  report.write_section(Grouping::Endpoint);
  if (profile.info.kind == ProfileKind::Leaks) return;
  if (profile.info.kind == ProfileKind::Heap) return report.write_section(Grouping::Type);
  for (const Grouping grouping : {Grouping::Type, Grouping::Method, Grouping::Stack})
    report.write_section(grouping);
}

void write_text(const Comparison& comparison, const TableOptions& tables, Sink& out) {
  write_text_heading(heading_of(comparison), out);
  TextReport report(comparison.both(), tables, out);
  if (!tables.by) write_findings(findings_of(comparison, report.row_limit(Grouping::Type)), out);
  std::vector groupings{tables.by.value_or(Grouping::Type)};
  if (!tables.by && comparison.both().info.kind != ProfileKind::Heap) groupings.push_back(Grouping::Method);
  for (const Grouping grouping : groupings) {
    for (const bool grown : {true, false}) report.write_changes(comparison, grouping, grown);
  }
}

}  // namespace clrprobe
