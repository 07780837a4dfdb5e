#include <algorithm>

#include "profile/merge.h"
#include "profile/ownership.h"
#include "report/change_findings.h"
#include "report/exception_findings.h"
#include "report/heading.h"
#include "report/numbers.h"
#include "report/text/table.h"
#include "report/text/text_tables.h"

namespace clrprobe {
namespace {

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

class TextReport {
 public:
  TextReport(const Profile& profile, const TableOptions& options, Sink& out)
      : profile_(profile),
        options_(options),
        out_(out),
        summary_(profile),
        columns_(profile),
        is_estimate_(profile.is_estimate()) {}

  void write_section(Grouping grouping) {
    if (grouping == Grouping::Method) return write_method_table(profile_, Scope::AllCode, options_, out_);
    if (grouping == Grouping::Line) return write_line_table(profile_, options_, out_);
    std::vector<Row> rows = summary_.rows(grouping);
    if (rows.empty()) {
      if (options_.by) out_.print("\nThis recording has no {}.\n", plural_of(grouping));
      return;
    }
    const size_t limit = row_limit(options_, grouping);
    out_.print("\nTop {}{}\n", plural_of(grouping), shown_of_all(limit, rows.size()));
    rows.resize(std::min(rows.size(), limit));

    Table table(columns_.headings(grouping == Grouping::Stack ? "stack, leaf first"
                                                              : std::string(name_of(grouping))));
    for (const Row& row : rows)
      table.add(columns_.cells(row.amount, summary_.row_label(grouping, row.id) + heap_marks(row)));
    write_table(table, grouping, rows);
  }

  void write_changes(const Comparison& comparison, Grouping grouping, bool grown) {
    std::vector<Change> changes =
        comparison.changes(grouping == Grouping::Line ? Grouping::Method : grouping);
    std::erase_if(changes,
                  [&](const Change& change) { return grown ? change.delta() <= 0 : change.delta() >= 0; });
    if (changes.empty()) return;
    changes.resize(std::min(changes.size(), row_limit(options_, grouping)));
    out_.print("\nTop {}s that {}\n", name_of(grouping), grown ? "grew" : "shrank");

    std::vector<std::string> headings{"before", "after", "change", "percent", std::string(name_of(grouping))};
    if (is_estimate_) headings.insert(headings.begin() + 3, "95% CI");
    Table table(headings);
    const auto format = [&](double value) { return format_compared(comparison, value); };
    for (const Change& change : changes) {
      std::vector<std::string> row{
          format(change.before), format(change.after), (grown ? "+" : "") + format(change.delta()),
          format_growth(change),
          summary_.row_label(grouping, change.id) + (change.is_real() ? "" : "  [may be chance]")};
      if (is_estimate_) row.insert(row.begin() + 3, "±" + format(change.margin));
      table.add(std::move(row));
    }
    write_table(table, grouping, changes);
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
  AmountColumns columns_;
  bool is_estimate_;
};

void write_tables(const Foreground& foreground, const TableOptions& tables, Sink& out) {
  const Profile& profile = foreground.shown();
  const ProfileKind kind = profile.info.kind;
  const size_t rows = row_limit(tables, Grouping::Type);
  TextReport report(profile, tables, out);
  if (tables.by) return report.write_section(*tables.by);
  if (count_processes(profile) > 1) report.write_section(Grouping::Process);
  write_text_findings(findings_of(profile, rows), out);
  if (kind == ProfileKind::Waits) return;
  if (kind == ProfileKind::Leaks) return report.write_section(Grouping::Endpoint);
  if (kind == ProfileKind::Heap) return report.write_section(Grouping::Type);
  const bool leads_with_own_code = has_own_code(profile);
  if (leads_with_own_code) write_method_table(profile, Scope::OwnCode, tables, out);
  report.write_section(Grouping::Type);
  report.write_section(Grouping::Endpoint);
  write_text_findings(exception_findings(foreground, rows), out);
  // Which library method burns the time is an answer too; which one allocates or waits seldom is.
  if (!leads_with_own_code || kind == ProfileKind::Cpu || kind == ProfileKind::Calls)
    report.write_section(Grouping::Method);
  if (leads_with_own_code && !tables.shows_all_frames) return write_own_stacks(profile, tables, out);
  report.write_section(Grouping::Stack);
}

}  // namespace

void write_text_heading(const Heading& heading, Sink& out) {
  out.print("{}\n", heading.title);
  for (const Fact& fact : heading.facts) out.print("  {:<9} {}\n", fact.name, fact.text);
}

void write_text(const Profile& profile, const TableOptions& tables, Sink& out) {
  const Foreground foreground(profile, tables.by == Grouping::Thread);
  write_text_heading(heading_of(foreground), out);
  write_tables(foreground, tables, out);
}

void write_text_table(const Profile& profile, const TableOptions& tables, Sink& out) {
  write_tables(Foreground(profile), tables, out);
}

void write_text(const Comparison& comparison, const TableOptions& tables, Sink& out) {
  write_text_heading(heading_of(comparison), out);
  TextReport report(comparison.both(), tables, out);
  const size_t rows = row_limit(tables, Grouping::Type);
  const bool is_heap = comparison.both().info.kind == ProfileKind::Heap;
  if (tables.by == Grouping::Method && !is_heap)
    return write_text_findings(change_findings(comparison, Scope::AllCode, rows), out);
  if (!tables.by) write_text_findings(findings_of(comparison, rows), out);
  for (const bool grown : {true, false})
    report.write_changes(comparison, tables.by.value_or(Grouping::Type), grown);
}

}  // namespace clrprobe
