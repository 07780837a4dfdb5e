#include <fmt/core.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/holders.h"
#include "profile/leak_rows.h"
#include "profile/merge.h"
#include "profile/method_rows.h"
#include "profile/views.h"
#include "profile/wait_rows.h"
#include "report/escape.h"
#include "report/exception_findings.h"
#include "report/json/json.h"
#include "report/numbers.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

std::string json_amount(const Amount& amount, const ProfileInfo& info) {
  return fmt::format(R"("value":{0:.{3}f},"margin":{1:.0f},"count":{2:.{3}f})", amount.value, amount.margin(),
                     traits_of(info.kind).unit == Unit::Count ? amount.value : amount.count, info.decimals);
}

void write_json_frames(const Profile& profile, Sink& out) {
  out.write(",\n\"frames\":[");
  for (FrameId id = 0; id < profile.frame_count(); ++id) {
    const Frame& frame = profile.frame(id);
    out.print("{}\n{{\"name\":{},\"kind\":\"{}\"", id > 0 ? "," : "", json_string(frame.name),
              name_of(frame.kind));
    if (!frame.module.empty()) out.print(",\"module\":{}", json_string(frame.module));
    if (frame.line != 0) out.print(R"(,"file":{},"line":{})", json_string(frame.file), frame.line);
    if (frame.il_offset >= 0) out.print(",\"il_offset\":{}", frame.il_offset);
    if (frame.is_inferred) out.write(",\"inferred\":true");
    out.write("}");
  }
  out.write("]");
}

void write_json_row_name(const Profile& profile, const Summary& summary, Grouping grouping, uint32_t id,
                         Sink& out) {
  if (grouping == Grouping::Stack) {
    out.write("\"frames\":");
    out.write(json_numbers(profile.frames_from_root(id)));
  } else if (grouping == Grouping::Thread) {
    out.print(R"("tid":{},"name":{})", profile.thread(id).tid, json_string(profile.thread(id).name));
  } else if (grouping == Grouping::Process) {
    const std::string process = profile.process_label(id);
    const size_t space = std::min(process.find(' '), process.size());
    out.print(R"("pid":{},"name":{})", parse_unsigned(process.substr(0, space)).value_or(0),
              json_string(trim(process.substr(space))));
  } else {
    out.print("\"name\":{}", json_string(summary.row_label(grouping, id)));
  }
}

std::string json_change(const Change& change) {
  return fmt::format(R"("before":{:.3f},"after":{:.3f},"change":{:.3f},"margin":{:.3f})", change.before,
                     change.after, change.delta(), change.margin);
}

void write_json_rows(const Profile& profile, const Summary& summary, Grouping grouping, size_t top,
                     Sink& out) {
  std::vector<Row> rows = summary.rows(grouping);
  if (top != 0 && rows.size() > top) rows.resize(top);
  const double total = profile.total().value;
  out.print(",\n\"{}\":[", plural_of(grouping));
  const char* separator = "\n{";
  for (const Row& row : rows) {
    out.write(std::exchange(separator, ",\n{"));
    write_json_row_name(profile, summary, grouping, row.id, out);
    out.print(",{},\"share\":{:.6f}", json_amount(row.amount, profile.info),
              total > 0 ? row.amount.value / total : 0);
    if (grouping == Grouping::Method)
      out.print(",\"inclusive_value\":{:.{}f}", row.inclusive_value, profile.info.decimals);
    if (profile.info.kind == ProfileKind::Alloc) {
      out.print(R"(,"large_heap_value":{:.0f},"pinned_heap_value":{:.0f})", row.large_heap_value,
                row.pinned_heap_value);
    }
    out.write("}");
  }
  out.write("]");
}

std::string json_path(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ",") + json_string(name);
  return '[' + list + ']';
}

void write_json_memory_rows(const Profile& profile, const TableOptions& tables, Sink& out) {
  constexpr size_t default_holders = 100;
  if (tables.by) return;
  const size_t top = tables.top.value_or(0);
  const char* separator = "\n";
  if (profile.info.kind == ProfileKind::Heap) {
    out.write(",\n\"holders\":[");
    for (const Holder& holder : biggest_holders(profile, top ? top : default_holders)) {
      out.print("{}{{\"path\":{},\"type\":{},{}}}", std::exchange(separator, ",\n"), json_path(holder.steps),
                json_string(holder.type), json_amount(holder.retained, profile.info));
    }
    out.write("]");
  } else if (profile.info.kind == ProfileKind::Leaks) {
    out.write(",\n\"leaks\":[");
    for (const Leak& leak : leaks_of(profile, top)) {
      out.print(
          R"({}{{"type":{},"made_at":{},"held_by":{},"is_examined":{},"age_ms":{:.0f},"per_second":{:.0f},{}}})",
          std::exchange(separator, ",\n"), json_string(leak.type), json_string(leak.made_at),
          json_string(leak.held_by), leak.is_examined, leak.age_ns / ns_per_ms, leak.per_second,
          json_amount(leak.amount, profile.info));
    }
    out.write("]");
  }
}

void write_json_waits(const Profile& profile, Sink& out) {
  const PoolHealth pool = PoolHealth::of(profile.info);
  Json waits = Json::array();
  for (const WaitRow& row : wait_rows_of(profile)) {
    waits.push_back({{"waiter", row.is_await ? await_waiter : thread_waiter},
                     {"waits_for", row.call},
                     {"where", row.place.method},
                     {"endpoint", row.place.endpoint},
                     {"now", std::lround(row.now)},
                     {"average", std::round(100 * row.average) / 100},
                     {"longest_ms", std::lround(row.longest_ns / ns_per_ms)},
                     {"held_by", row.holder}});
  }
  Json deadlocked = Json::array();
  for (const auto& [tid, holder, place] : deadlocks_of(profile))
    deadlocked.push_back(
        {{"tid", tid}, {"holder", holder}, {"where", place.method}, {"endpoint", place.endpoint}});
  out.print(",\n\"is_starved\":{},\n\"waits\":{},\n\"deadlocked\":{}", pool.is_starved(), json_text(waits),
            json_text(deadlocked));
}

void write_json_lines(const Profile& profile, size_t top, Sink& out) {
  const std::vector<MethodRow> methods = method_rows(profile, usual_scope(profile));
  auto rows = lines_of(methods);
  if (top != 0 && rows.size() > top) rows.resize(top);
  const double total = profile.total().value;
  out.write(",\n\"lines\":[");
  const char* separator = "\n";
  for (const auto& [method, line] : rows) {
    out.print(R"({}{{"name":{},"method":{},)", std::exchange(separator, ",\n"),
              json_string(place_text(*method, *line)), json_string(method->name));
    if (const Frame frame = line->frame ? profile.frame(*line->frame) : Frame(); frame.line != 0)
      out.print(R"("file":{},"line":{},)", json_string(frame.file), frame.line);
    out.print(R"("work":{},{},"share":{:.6f}}})", json_string(line->work.largest()),
              json_amount(line->amount, profile.info), total > 0 ? line->amount.value / total : 0);
  }
  out.write("]");
}

void write_json_messages(const Profile& profile, Sink& out) {
  Json messages = Json::array();
  for (const auto& [type, place, message, throws] : sample_messages(profile))
    messages.push_back(
        {{"type", type}, {"where", place}, {"message", message}, {"value", std::llround(throws)}});
  if (!messages.empty()) out.print(",\n\"messages\":{}", json_text(messages));
}

void write_json_ranking(const Comparison& comparison, size_t top, Sink& out) {
  constexpr std::array verdicts{"itself", "callees", "chance", "moved"};
  std::vector<MethodChange> methods = comparison.methods(usual_scope(comparison.both()));
  if (top != 0 && methods.size() > top) methods.resize(top);
  out.write(",\n\"ranking\":[");
  const char* separator = "\n";
  for (const MethodChange& method : methods) {
    out.print(R"({}{{"name":{},{},"verdict":"{}","partner":{},"itself":{{{}}},"lines":[)",
              std::exchange(separator, ",\n"), json_string(method.name), json_change(method.with_callees),
              verdicts.at(static_cast<size_t>(method.verdict)), json_string(method.partner),
              json_change(method.itself));
    for (const LineChange& line : method.lines) {
      out.print(R"({}{{"line":{},"was":{},{}}})", &line == method.lines.data() ? "" : ",",
                json_string(line.line), json_string(line.earlier_line), json_change(line.change));
    }
    out.write("]}");
  }
  out.write("]");
}

}  // namespace

void write_json_info(const Profile& profile, Sink& out) {
  const ProfileInfo& info = profile.info;
  const KindTraits& kind = traits_of(info.kind);
  out.print(R"({{"schema":1,"kind":"{}","unit":"{}","pid":{},"command":{},"runtime":{},"route":{},)",
            kind.name, name_of(kind.unit), info.pid, json_string(info.command), json_string(info.runtime),
            json_string(info.route));
  out.print("\n\"start\":{},\"duration_ns\":{},\"total\":{{{}}},\n\"quality\":",
            info.start_unix_ns == 0 ? "null" : json_string(format_utc(info.start_unix_ns)), info.duration_ns,
            json_amount(profile.total(), info));
  char separator = '{';
  for (const auto& [name, field] : quality_fields) {
    out.print("{}\"{}\":{}", std::exchange(separator, ','), name, info.quality.*field);
  }
  out.write("},\n");
  if (!info.figures.empty()) {
    out.write("\"figures\":");
    separator = '{';
    for (const auto& [name, value] : info.figures)
      out.print("{}{}:{:.0f}", std::exchange(separator, ','), json_string(name), value);
    out.write("},\n");
  }
  if (info.cost_ns > 0) out.print("\"cost_ns\":{},", info.cost_ns);
  if (info.exit_status) out.print("\"exit_status\":{},", *info.exit_status);
  out.write("\"notes\":[");
  for (size_t i = 0; i < info.notes.size(); ++i)
    out.print("{}{}", i > 0 ? "," : "", json_string(info.notes[i]));
  out.write("]");
}

void write_json(const Profile& profile, const TableOptions& tables, Sink& out) {
  write_json_info(profile, out);
  write_json_memory_rows(profile, tables, out);
  const Summary summary(profile);
  if (profile.info.kind == ProfileKind::Waits && !tables.by) write_json_waits(profile, out);
  if (!tables.by) write_json_messages(profile, out);
  if (tables.by == Grouping::Line) write_json_lines(profile, tables.top.value_or(0), out);
  if (tables.by ? tables.by == Grouping::Process : count_processes(profile) > 1)
    write_json_rows(profile, summary, Grouping::Process, tables.top.value_or(0), out);
  if (tables.by ? tables.by == Grouping::Endpoint : has_endpoints(profile))
    write_json_rows(profile, summary, Grouping::Endpoint, tables.top.value_or(0), out);
  for (const Grouping grouping : {Grouping::Type, Grouping::Method, Grouping::Thread, Grouping::Stack}) {
    if (tables.by.value_or(grouping) != grouping) continue;
    write_json_rows(profile, summary, grouping, tables.top.value_or(0), out);
    if (grouping == Grouping::Stack) write_json_frames(profile, out);
  }
  out.write("}\n");
}

void write_json(const Comparison& comparison, const TableOptions& tables, Sink& out) {
  const Profile& both = comparison.both();
  const KindTraits& kind = traits_of(both.info.kind);
  out.print(R"({{"schema":1,"kind":"{}","unit":"{}","per_second":{},"total":{{{}}})", kind.name,
            name_of(kind.unit), comparison.is_per_second(), json_change(comparison.total()));
  out.print(",\n\"notes\":{}", json_path(caveats_of(comparison)));
  if (!tables.by && both.info.kind != ProfileKind::Heap)
    write_json_ranking(comparison, tables.top.value_or(0), out);
  const Summary summary(both);
  std::vector groupings{Grouping::Endpoint, Grouping::Type, Grouping::Method, Grouping::Stack};
  if (tables.by) groupings = {*tables.by};
  for (const Grouping grouping : groupings) {
    if (!tables.by && grouping == Grouping::Endpoint && !has_endpoints(both)) continue;
    std::vector<Change> changes =
        comparison.changes(grouping == Grouping::Line ? Grouping::Method : grouping);
    if (const size_t top = tables.top.value_or(0); top != 0 && changes.size() > top) changes.resize(top);
    out.print(",\n\"{}s\":[", name_of(grouping));
    const char* separator = "\n{";
    for (const Change& change : changes) {
      out.write(std::exchange(separator, ",\n{"));
      write_json_row_name(both, summary, grouping, change.id, out);
      out.print(",{}}}", json_change(change));
    }
    out.write("]");
    if (grouping == Grouping::Stack) write_json_frames(both, out);
  }
  out.write("}\n");
}

}  // namespace clrprobe
