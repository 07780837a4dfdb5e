#pragma once

#include "profile/kinds.h"
#include "profile/method_rows.h"
#include "report/findings.h"
#include "report/writers.h"

namespace clrprobe {

void write_text_findings(const std::vector<Findings>& all, Sink& out);

// How many rows a table of a text report has.
size_t row_limit(const TableOptions& options, Grouping grouping);

// The columns of figures that the tables of a profile begin with.
class AmountColumns {
 public:
  explicit AmountColumns(const Profile& profile);

  std::vector<std::string> headings(const std::string& name, bool with_callees = false) const;
  // `with_callees` is that column's text, if the table has it.
  std::vector<std::string> cells(const Amount& amount, const std::string& name,
                                 const std::optional<std::string>& with_callees = {}) const;
  std::string share(double value) const;

 private:
  bool has_counts() const { return !kind_.count_heading.empty() && total_.count > 0; }

  const KindTraits& kind_;
  int decimals_;
  Amount total_;
  bool is_estimate_;
};

// " (10 of 25)", or nothing if all are shown.
std::string shown_of_all(size_t limit, size_t all);

// Each method with its total, and its lines beneath.
void write_method_table(const Profile& profile, Scope scope, const TableOptions& options, Sink& out);
// The user's lines by themselves.
void write_line_table(const Profile& profile, const TableOptions& options, Sink& out);
void write_own_stacks(const Profile& profile, const TableOptions& options, Sink& out);

}  // namespace clrprobe
