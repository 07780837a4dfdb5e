#pragma once

#include <functional>
#include <optional>

#include "profile/comparison.h"
#include "profile/summary.h"
#include "report/files/sink.h"
#include "report/heading.h"

namespace clrprobe {

// What the tables of the text and JSON reports hold.
struct TableOptions {
  std::optional<Grouping> by;        // Only this table.
  std::optional<size_t> top;         // Rows in each table; 0 is all.
  Stacks stacks = Stacks::Physical;  // Which view comes first, in a format that keeps both.
  bool shows_all_frames = false;     // In the stacks of a text report, and not only the user's.
};

void write_text(const Profile& profile, const TableOptions& tables, Sink& out);
// The text report without its heading.
void write_text_table(const Profile& profile, const TableOptions& tables, Sink& out);
void write_json(const Profile& profile, const TableOptions& tables, Sink& out);
void write_folded(const Profile& profile, Sink& out);
void write_html(const Profile& profile, Sink& out, Stacks first = Stacks::Logical);
void write_svg(const Profile& profile, Sink& out);
void write_pprof(const Profile& profile, Sink& out, Stacks shown = Stacks::Physical);
// For servers that make a series of each label: of one view, with types as frames and without sampling
// errors.
void write_plain_pprof(const Profile& profile, Sink& out);
void write_speedscope(const Profile& profile, Sink& out);

void write_text(const Comparison& comparison, const TableOptions& tables, Sink& out);
void write_json(const Comparison& comparison, const TableOptions& tables, Sink& out);
void write_folded(const Comparison& comparison, Sink& out);
void write_html(const Comparison& comparison, Sink& out);
void write_svg(const Comparison& comparison, Sink& out);

// The parts that other reports share.
void write_text_heading(const Heading& heading, Sink& out);
// Opens the top-level object, and leaves it open.
void write_json_info(const Profile& profile, Sink& out);
// Copies a page of page/ and fills its {{slots}}: the title, facts and style, and the caller's own.
void fill_page(std::string_view page, const Heading& heading, Sink& out,
               const std::function<void(std::string_view slot)>& fill_other);

}  // namespace clrprobe
