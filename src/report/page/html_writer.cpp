#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "page_files.h"
#include "profile/charges.h"
#include "profile/markers.h"
#include "profile/ownership.h"
#include "profile/views.h"
#include "report/escape.h"
#include "report/exception_findings.h"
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

// For each view and sample, who pays: [own method, its line, the work, innermost method, its line], as
// indexes of "words".
void write_page_charges(const Profile& profile, std::span<const Samples::value_type* const> samples,
                        Sink& out) {
  const ChargeNamer name_of_charge(profile);
  const bool has_own = has_own_code(profile) && profile.info.kind != ProfileKind::Heap;
  std::vector<std::string> words{""};
  std::unordered_map<std::string, size_t> indexes{{"", 0}};
  const auto index_of = [&](const std::string& word) {
    const auto [entry, is_new] = indexes.try_emplace(word, words.size());
    if (is_new) words.push_back(word);
    return entry->second;
  };
  out.print(R"(,"hasOwnCode":{})", has_own);
  for (const Stacks view : {Stacks::Physical, Stacks::Logical}) {
    if (view == Stacks::Logical && !has_two_views(profile)) break;
    write_page_list(
        out, view == Stacks::Logical ? "logicalCharges" : "charges", 0, samples.size(), [&](size_t i) {
          const StackId stack = samples[i]->first.stack;
          const ChargeText own =
              has_own ? name_of_charge(charge_of(profile, stack, Scope::OwnCode, view), stack, view)
                      : ChargeText();
          const Charge innermost = charge_of(profile, stack, Scope::AllCode, view);
          const ChargeText any =
              innermost.payer == empty_stack ? ChargeText() : name_of_charge(innermost, stack, view);
          return fmt::format(
              "[{}]", fmt::join(std::array{index_of(own.method), index_of(own.line), index_of(own.work),
                                           index_of(any.method), index_of(any.line)},
                                ","));
        });
  }
  write_page_list(out, "words", 0, words.size(), [&](size_t i) { return json_string(words[i]); });
}

// "bars" has the bar of each sample.
void write_page_timeline(const Profile& profile, std::span<const Samples::value_type* const> samples,
                         Sink& out) {
  std::vector<uint64_t> starts(profile.labels_count());
  uint64_t seconds = 0;
  std::set<uint64_t> distinct;
  for (LabelsId id = 0; id < starts.size(); ++id) {
    const auto label = profile.labels(id).find(time_label);
    if (label == profile.labels(id).end()) continue;
    const auto numbers = split(label->second, '+');
    if (numbers.size() != 2) continue;
    distinct.insert(starts[id] = parse_unsigned(numbers[0]).value_or(0));
    seconds = parse_unsigned(numbers[1]).value_or(0);
  }
  constexpr uint64_t max_bars = 1000;
  if (distinct.size() < 2 || seconds == 0 || (*distinct.rbegin() - *distinct.begin()) / seconds > max_bars)
    return;
  const uint64_t first = *distinct.begin();
  out.print(R"(,"timeline":{{"start":{},"seconds":{}}})", first, seconds);
  write_page_list(out, "bars", 0, samples.size(), [&](size_t i) {
    return fmt::to_string((std::max(starts[samples[i]->first.labels], first) - first) / seconds);
  });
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
  const bool is_time = kind.unit == Unit::Nanoseconds && profile.info.sample_type.empty();
  out.print(R"(,"rateUnit":"{}")", !is_time                                ? ""
                                   : profile.info.kind == ProfileKind::Cpu ? "cores"
                                                                           : "threads");
  if (comparison) out.print(R"(,"totalMargin":{:.6g})", comparison->total().margin);
  out.print(R"(,"stacks":"{}")", stacks_names.at(static_cast<size_t>(first)));
  write_page_list(out, "frames", 0, profile.frame_count(), [&](FrameId id) {
    const Frame& frame = profile.frame(id);
    return fmt::format(R"([{},"{}",{},"{}",{},{:d}])", json_string(frame_label(frame)), sort_of(frame),
                       json_string(frame.module),
                       frame.only_in ? stacks_names.at(static_cast<size_t>(*frame.only_in)) : "",
                       method_name(frame) == frame_label(frame) ? "\"\"" : json_string(method_name(frame)),
                       frame.is_own() || may_hold_own_code(frame));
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
  write_page_charges(profile, samples, out);
  write_page_timeline(profile, samples, out);
  out.write("}");
}

void write_page_findings(const Findings& findings, Sink& out) {
  out.print("<section><table><caption>{}</caption>\n<thead><tr>", markup_text(findings.title));
  for (const std::string& heading : findings.headings) out.print("<th>{}</th>", markup_text(heading));
  out.write("</tr></thead><tbody>\n");
  for (const Findings::Row& row : findings.rows) {
    out.write(row.is_quiet ? "<tr class=\"chance\">" : "<tr>");
    for (const std::string& cell : row.cells) out.print("<td>{}", markup_text(cell));
    for (const std::string& remark : row.remarks) out.print("<div>{}</div>", markup_text(remark));
    out.write("</tr>\n");
  }
  out.write("</tbody></table></section>\n");
}

constexpr size_t page_finding_rows = 50;

void write_page(const Profile& profile, const Comparison* comparison, const Heading& heading,
                const std::vector<Findings>& all, Stacks first, Sink& out) {
  fill_page(page_html, heading, out, [&](std::string_view slot) {
    if (slot == "data") write_page_data(profile, comparison, first, out);
    if (slot != "findings") return;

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
  const Foreground foreground(profile);
  const Profile& shown = foreground.shown();
  std::vector<Findings> findings = exception_findings(foreground, page_finding_rows);
  if (findings.empty())
    findings = findings_of(has_two_views(shown) ? view_of(shown, first) : shown, page_finding_rows);
  write_page(shown, nullptr, heading_of(foreground), findings, first, out);
}

void write_html(const Comparison& comparison, Sink& out) {
  write_page(comparison.both(), &comparison, heading_of(comparison),
             findings_of(comparison, page_finding_rows), Stacks::Logical, out);
}

}  // namespace clrprobe
