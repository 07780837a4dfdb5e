#include <fmt/format.h>

#include "page_files.h"
#include "profile/views.h"
#include "report/escape.h"
#include "report/findings.h"
#include "report/heading.h"
#include "report/numbers.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

// ,"name":[item(first), ..., item(end - 1)]
template <typename Item>
void write_page_list(Sink& out, std::string_view name, size_t first, size_t end, Item item) {
  out.print(",\n\"{}\":[", name);
  for (size_t i = first; i < end; ++i) {
    if (i > first) out.write(",");
    out.write(item(i));
  }
  out.write("]");
}

// page/model.js reads this.
void write_page_data(const Profile& profile, const Comparison* comparison, Stacks first, Sink& out) {
  const KindTraits& kind = traits_of(profile.info.kind);
  out.print(
      R"({{"unit":"{}","valueHeading":"{}","countHeading":"{}","kindsGuessed":{},"isDiff":{},"perSecond":{})",
      name_of(kind.unit), kind.value_heading, kind.count_heading, profile.info.frame_kinds_guessed,
      comparison != nullptr, comparison != nullptr && comparison->is_per_second());
  out.print(R"(,"isEstimate":{},"isTotalCounted":{})", profile.is_estimate(), profile.info.is_total_counted);
  out.print(R"(,"isSnapshot":{})", profile.info.kind == ProfileKind::Heap);
  out.print(R"(,"stacks":"{}")", stacks_names.at(static_cast<size_t>(first)));
  write_page_list(out, "frames", 0, profile.frame_count(), [&](FrameId id) {
    const Frame& frame = profile.frame(id);
    return fmt::format(R"([{},"{}",{},"{}"])", json_string(frame_label(frame)), name_of(frame.kind),
                       json_string(frame.module),
                       frame.only_in ? stacks_names.at(static_cast<size_t>(*frame.only_in)) : "");
  });
  write_page_list(out, "threads", 0, profile.thread_count(),
                  [&](ThreadId id) { return json_string(thread_label(profile.thread(id))); });
  // The distance to a node's caller is mostly 1, and so much shorter than its id.
  write_page_list(out, "callerDistances", 1, profile.stack_count(),
                  [&](StackId id) { return fmt::to_string(id - profile.caller(id)); });
  write_page_list(out, "leaves", 1, profile.stack_count(),
                  [&](StackId id) { return fmt::to_string(profile.leaf(id)); });
  const auto samples = profile.ordered_samples();
  write_page_list(out, "samples", 0, samples.size(), [&](size_t i) {
    const auto& [key, amount] = *samples[i];
    const std::string draws =
        amount.variance_of_draws() > 0 ? fmt::format(",[{:.0f}]", fmt::join(amount.errors, ",")) : "";
    return fmt::format("[{},{},{},{:.12g},{:.8g},{:.4g}{}]", key.stack, key.thread,
                       static_cast<int>(key.heap), amount.value, amount.count, amount.variance, draws);
  });
  out.write("}");
}

void write_page_findings(const Findings& findings, Sink& out) {
  out.print("<section><table><caption>{}</caption>\n<thead><tr>", markup_text(findings.title));
  for (const std::string& heading : findings.headings) out.print("<th>{}</th>", markup_text(heading));
  out.write("</tr></thead><tbody>\n");
  for (const Findings::Row& row : findings.rows) {
    out.write("<tr>");
    for (const std::string& cell : row.cells) out.print("<td>{}", markup_text(cell));
    for (const std::string& remark : row.remarks) out.print("<div>{}</div>", markup_text(remark));
    out.write("</tr>\n");
  }
  out.write("</tbody></table></section>\n");
}

void write_page(const Profile& profile, const Comparison* comparison, const Heading& heading, Stacks first,
                Sink& out) {
  fill_page(page_html, heading, out, [&](std::string_view slot) {
    if (slot == "data") write_page_data(profile, comparison, first, out);
    if (slot != "findings") return;
    constexpr size_t rows = 50;
    const auto all = comparison               ? findings_of(*comparison, rows)
                     : has_two_views(profile) ? findings_of(view_of(profile, first), rows)
                                              : findings_of(profile, rows);
    for (const Findings& each : all) write_page_findings(each, out);
  });
}

}  // namespace

void fill_page(std::string_view page, const Heading& heading, Sink& out,
               const std::function<void(std::string_view slot)>& fill_other) {
  std::string_view rest = page;
  for (size_t start = 0; (start = rest.find("{{")) != std::string::npos;) {
    const size_t end = rest.find("}}", start);
    const std::string_view slot = rest.substr(start + 2, end - start - 2);
    out.write(rest.substr(0, start));
    rest.remove_prefix(end + 2);
    if (slot == "title") out.write(markup_text(heading.title));
    if (slot == "style") out.write(page_style);
    if (slot == "script") out.write(page_script);
    fill_other(slot);
    if (slot != "facts") continue;
    for (const Fact& fact : heading.facts) {
      out.print("<div class=\"{}\"><dt>{}</dt><dd>{}</dd></div>\n", fact.is_warning ? "warning" : fact.name,
                fact.name, markup_text(fact.text));
    }
  }
  out.write(rest);
}

void write_html(const Profile& profile, Sink& out, Stacks first) {
  write_page(profile, nullptr, heading_of(profile), first, out);
}

void write_html(const Comparison& comparison, Sink& out) {
  write_page(comparison.both(), &comparison, heading_of(comparison), Stacks::Logical, out);
}

}  // namespace clrprobe
