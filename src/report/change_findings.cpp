#include "report/change_findings.h"

#include <fmt/core.h>

#include "report/heading.h"

namespace clrprobe {
namespace {

using Verdict = MethodChange::Verdict;

class ChangeTables {
 public:
  explicit ChangeTables(const Comparison& comparison)
      : comparison_(comparison), is_estimate_(comparison.both().is_estimate()) {}

  Findings empty(std::string title) const {
    Findings findings{std::move(title),
                      {"before", "after", "change", "percent", "itself", "method, and its lines"}};
    if (is_estimate_) findings.headings.insert(findings.headings.begin() + 3, "95% CI");
    return findings;
  }

  void add(Findings& findings, const MethodChange& method) const {
    constexpr size_t most_lines = 3;
    const std::string margin = is_estimate_ ? " ±" + format_compared(comparison_, method.itself.margin) : "";
    findings.rows.push_back(row(method.with_callees, signed_text(method.itself.delta()) + margin,
                                method.name + remark_on(method)));
    if (method.verdict != Verdict::Itself) return;
    size_t count = 0;
    for (const LineChange& line : method.lines) {
      if (line.line.empty() || !line.change.is_real() || ++count > most_lines) continue;
      const std::string earlier = line.earlier_line.empty() ? "" : " (was " + line.earlier_line + ")";
      findings.rows.push_back(
          row(line.change, "",
              fmt::format("  {}{}{}{}", line.line, earlier, line.work.empty() ? "" : "  ", line.work)));
    }
  }

 private:
  static std::string remark_on(const MethodChange& method) {
    if (method.verdict == Verdict::Callees) return "  [in its callees]";
    if (method.verdict == Verdict::Chance) return "  [may be chance]";
    if (method.verdict != Verdict::Moved) return "";
    return fmt::format("  [moved {} {}]", method.itself.delta() > 0 ? "from" : "to", method.partner);
  }

  std::string signed_text(double value) const {
    return (value > 0 ? "+" : "") + format_compared(comparison_, value);
  }

  Findings::Row row(const Change& change, const std::string& itself, const std::string& name) const {
    Findings::Row result{{format_compared(comparison_, change.before),
                          format_compared(comparison_, change.after), signed_text(change.delta()),
                          format_growth(change), itself, name}};
    if (is_estimate_)
      result.cells.insert(result.cells.begin() + 3, "±" + format_compared(comparison_, change.margin));
    result.is_quiet = !change.is_real();
    return result;
  }

  const Comparison& comparison_;
  bool is_estimate_;
};

}  // namespace

std::vector<Findings> change_findings(const Comparison& comparison, Scope scope, size_t rows) {
  const ChangeTables tables(comparison);
  const char* whose = scope == Scope::OwnCode ? " in your code" : "";
  std::vector<Findings> all{
      tables.empty(fmt::format("Top methods that grew{}, with their callees", whose)),
      tables.empty(fmt::format("Top methods that shrank{}, with their callees", whose)),
      tables.empty("Cost that only moved between a method and its callees, as when the JIT inlines")};
  std::array<size_t, 3> counts{};
  for (const MethodChange& method : comparison.methods(scope)) {
    const bool is_move = method.verdict == Verdict::Moved;
    if (!is_move && method.with_callees.delta() == 0) continue;
    const size_t table = is_move ? 2 : method.with_callees.delta() < 0;
    if (counts.at(table)++ < rows) tables.add(all[table], method);
  }
  std::erase_if(all, [](const Findings& each) { return each.rows.empty(); });
  return all;
}

}  // namespace clrprobe
