#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.h"
#include "cli/command.h"
#include "process/container.h"
#include "report/escape.h"
#include "report/files/output_file.h"
#include "runtime/discovery.h"

namespace clrprobe {
namespace {

void write_process_table(const std::vector<DotnetProcess>& processes, Sink& out) {
  using Cells = std::array<std::string, 7>;
  std::vector<Cells> rows = {{"PID", "INNER", "CONTAINER", "RUNTIME", "DEPLOYMENT", "GC", "COMMAND"}};
  for (const DotnetProcess& each : processes) {
    rows.push_back({std::to_string(each.pid),
                    each.inner_pid == each.pid ? "-" : std::to_string(each.inner_pid),
                    each.container_id.value_or("-").substr(0, short_container_id_length),
                    each.version.value_or("unknown"), each.deployment.value_or("-"), each.gc.value_or("-"),
                    printable(each.command)});
  }
  std::array<size_t, 6> widths{};
  for (const Cells& cells : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  for (const Cells& cells : rows) {
    for (size_t i = 0; i < widths.size(); ++i) out.print("{:<{}}  ", cells[i], widths[i]);
    out.print("{}\n", cells.back());
  }
}

void write_process_json(const std::vector<DotnetProcess>& processes, Sink& out) {
  const auto or_null = [](const std::optional<std::string>& text) {
    return text ? json_string(*text) : "null";
  };
  out.write("[");
  const char* separator = "\n";
  for (const DotnetProcess& each : processes) {
    out.write(std::exchange(separator, ",\n"));
    out.print(
        R"({{"pid":{},"inner_pid":{},"container_id":{},"runtime":{},"deployment":{},"gc":{},"command":{}}})",
        each.pid, each.inner_pid, or_null(each.container_id), or_null(each.version), or_null(each.deployment),
        or_null(each.gc), json_string(each.command));
  }
  out.write("]\n");
}

ExitStatus list_processes(const std::string& format) {
  const Discovery found = find_dotnet_processes();
  if (found.unreadable > 0) {
    const std::string problem = fmt::format("cannot look into {} {}", found.unreadable,
                                            found.unreadable == 1 ? "process" : "processes");
    if (found.processes.empty()) {
      throw Error(problem, "run clrprobe as root, with sudo; in a container, see `clrprobe doctor`");
    }
    notify(problem + ", so the list may be incomplete; see `clrprobe doctor`");
  } else if (found.processes.empty()) {
    notify("no .NET process is running in this PID namespace");
  }

  OutputFile out("-");
  if (format == "json") {
    write_process_json(found.processes, out);
  } else if (!found.processes.empty()) {
    write_process_table(found.processes, out);
  }
  out.commit();
  return ExitStatus::Result;
}

Action define_ps(Options& options) {
  auto format = std::make_shared<std::string>("text");
  options.choice("--format", {"text", "json"}, *format, "How to print the list (default: text)");
  return [format](const std::vector<std::string>&) { return list_processes(*format); };
}

}  // namespace

Command ps_command() {
  return {.name = "ps",
          .summary = "List the .NET processes, those in containers too",
          .examples = {"sudo clrprobe ps", "sudo clrprobe ps --format json"},
          .define = define_ps};
}

}  // namespace clrprobe
