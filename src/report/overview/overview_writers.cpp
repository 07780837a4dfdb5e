#include "report/overview/overview_writers.h"

#include <fmt/format.h>

#include "page_files.h"
#include "profile/views.h"
#include "report/escape.h"
#include "report/numbers.h"
#include "report/overview/vital_signs.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

// In the order of Part.
constexpr std::array part_titles{"CPU",        "Allocations", "Managed leaks", "Native leaks",
                                 "Exceptions", "Locks",       "Waits",         "GC.Collect"};

std::string next_command(const Overview& overview, const Problem& problem) {
  return fmt::format("clrprobe {} -p {}", problem.next, overview.info.pid);
}

std::vector<std::string> lines_under(const Problem& problem) {
  std::vector<std::string> lines = problem.details;
  if (!problem.place.method.empty())
    lines.insert(lines.begin(),
                 fmt::format("at {}{}{}", problem.place.method,
                             problem.place.endpoint.empty() ? "" : ", under ", problem.place.endpoint));
  return lines;
}

std::vector<std::string> closing_lines(const Diagnosis& diagnosis) {
  std::vector<std::string> lines;
  if (!diagnosis.fine.empty()) lines.push_back(fmt::format("Fine: {}.", fmt::join(diagnosis.fine, ", ")));
  if (!diagnosis.unknown.empty())
    lines.push_back(fmt::format("Not checked: {}.", fmt::join(diagnosis.unknown, ", ")));
  return lines;
}

const char* findings_title(const Diagnosis& diagnosis) {
  return diagnosis.problems.empty() ? "No findings." : "Findings, worst first";
}

}  // namespace

void write_overview_text(const Overview& overview, const Diagnosis& diagnosis, Sink& out) {
  write_text_heading(heading_of(overview), out);
  out.print("\n{}\n", findings_title(diagnosis));
  for (size_t i = 0; i < diagnosis.problems.size(); ++i) {
    const Problem& problem = diagnosis.problems[i];
    out.print("{}{:>3}. {}\n", i > 0 ? "\n" : "", i + 1, problem.title);
    for (const std::string& line : lines_under(problem)) out.print("     {}\n", line);
    out.print("     next: {}\n", next_command(overview, problem));
  }
  out.print("\n{}\n", fmt::join(closing_lines(diagnosis), "\n"));
}

void write_overview_html(const Overview& overview, const Diagnosis& diagnosis, Sink& out) {
  fill_page(overview_html, heading_of(overview), out, [&](std::string_view slot) {
    if (slot == "findings") {
      out.print("<h2>{}</h2>\n<ol>\n", findings_title(diagnosis));
      for (const Problem& problem : diagnosis.problems) {
        out.print("<li><strong>{}</strong>", markup_text(problem.title));
        for (const std::string& line : lines_under(problem)) out.print("<div>{}</div>", markup_text(line));
        out.print("<div>next: <code>{}</code></div></li>\n", markup_text(next_command(overview, problem)));
      }
      out.write("</ol>\n");
      for (const std::string& line : closing_lines(diagnosis)) out.print("<p>{}</p>\n", markup_text(line));
    }
    if (slot != "tabs") return;
    Json tabs = Json::array();
    for (const auto& [part, profile] : overview.parts) {
      StringSink page;
      if (!profile.samples().empty()) write_html(view_of(profile, std::nullopt), page);
      tabs.push_back({part_titles.at(static_cast<size_t>(part)), page.text()});
    }
    // The pages are printable already, and their line breaks must stay.
    for (const char& c : tabs.dump())
      out.write(c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1));
  });
}

void write_overview_json(const Overview& overview, const Diagnosis& diagnosis, Sink& out) {
  Json findings = Json::array();
  for (const Problem& problem : diagnosis.problems) {
    findings.push_back({{"id", problem.id},
                        {"title", problem.title},
                        {"where", problem.place.method},
                        {"endpoint", problem.place.endpoint},
                        {"details", problem.details},
                        {"next", next_command(overview, problem)}});
  }
  const ProfileInfo& info = overview.info;
  out.print("{}\n", json_text({{"schema", 1},
                               {"kind", "overview"},
                               {"pid", info.pid},
                               {"command", info.command},
                               {"runtime", info.runtime},
                               {"start", format_utc(info.start_unix_ns)},
                               {"duration_ns", info.duration_ns},
                               {"vitals", vital_figures(overview)},
                               {"findings", findings},
                               {"fine", diagnosis.fine},
                               {"not_checked", diagnosis.unknown},
                               {"notes", notes_of(overview)}},
                              1));
}

}  // namespace clrprobe
