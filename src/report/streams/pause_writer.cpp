#include "report/streams/pause_writer.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "report/json/json.h"
#include "report/numbers.h"
#include "report/streams/stream_text.h"

namespace clrprobe {
namespace {

constexpr size_t histogram_bar_width = 40;

std::string duration_text(uint64_t nanoseconds) {
  return format_duration(static_cast<double>(nanoseconds));
}

std::string count_text(uint64_t count) {
  return format_count(static_cast<double>(count));
}

std::string number_text(const Collection& collection) {
  return collection.number ? std::to_string(*collection.number) : "-";
}

std::string size_columns(const std::optional<HeapSizes>& heap) {
  if (!heap) return "";
  const auto text = [](uint64_t bytes) { return format_bytes(static_cast<double>(bytes)); };
  return fmt::format("{:>10}{:>9}{:>9}{:>9}{:>9}", text(heap->total()), text(heap->generation1),
                     text(heap->generation2), text(heap->large), text(heap->pinned));
}

Json sizes_json(const std::optional<HeapSizes>& heap) {
  if (!heap) return {};
  return {{"total", heap->total()},
          {"gen1", heap->generation1},
          {"gen2", heap->generation2},
          {"large", heap->large},
          {"pinned", heap->pinned}};
}

void print_pause_as_text(const GcPause& pause, bool is_first, Sink& out) {
  std::string sizes = size_columns(pause.heap);
  const auto row = [&](std::string_view time, std::string_view length, auto number, auto generation,
                       std::string_view reason, std::string_view remark = "") {
    const std::string rest = fmt::format("{:<12}{}  {}", reason, std::exchange(sizes, ""), remark);
    out.print("{:<15}  {:>8}  {:>7}  {:>3}  {}\n", time, length, number, generation, trim(rest));
  };
  if (is_first)
    out.write(
        "TIME                PAUSE       GC  GEN  REASON      HEAP AFTER    GEN 1    GEN 2      LOH      "
        "POH\n");
  std::string time = format_time_of_day(pause.start_unix_ns);
  std::string length = duration_text(pause.duration_ns);
  for (const Collection& collection : pause.collections) {
    row(std::exchange(time, ""), std::exchange(length, ""), number_text(collection), collection.generation,
        collection.reason, collection.is_background ? "(background, first pause)" : "");
  }
  if (pause.continues) {
    row(time, length, number_text(*pause.continues), pause.continues->generation, pause.continues->reason,
        "(background, second pause)");
  } else if (pause.collections.empty()) {
    row(time, length, "-", "-", "no collection began");
  }
  for (const std::string& frame : pause.requester) out.print("    {}\n", printable(frame));
}

Json collection_json(const Collection& collection) {
  return {{"number", collection.number ? Json(*collection.number) : Json()},
          {"generation", collection.generation},
          {"background", collection.is_background},
          {"reason", collection.reason}};
}

void print_pause_as_json(const GcPause& pause, bool is_first, Sink& out) {
  Json collections = Json::array();
  for (const Collection& collection : pause.collections) collections.push_back(collection_json(collection));
  out.write(is_first ? "{\"pauses\":[\n" : ",\n");
  out.write(json_text({{"time", unix_seconds(pause.start_unix_ns)},
                       {"pause_ns", pause.duration_ns},
                       {"collections", collections},
                       {"continues", pause.continues ? collection_json(*pause.continues) : Json()},
                       {"stack", pause.requester},
                       {"heap", sizes_json(pause.heap)}}));
}

void print_gc_summary_as_text(const PauseStatistics& pauses, const HeapTrend& heap, const ProfileInfo& info,
                              Sink& out) {
  if (pauses.count() == 0)
    return out.print("No collection in {} from {}\n", duration_text(info.duration_ns),
                     format_utc(info.start_unix_ns));
  const auto& collections = pauses.collections_by_generation();
  out.print("\n{} in {}: {} of generation 0, {} of generation 1, {} of generation 2\n",
            count_of(static_cast<double>(pauses.collection_count()), "collection"),
            duration_text(info.duration_ns), count_text(collections[0]), count_text(collections[1]),
            count_text(collections[2]));
  if (heap.first) {
    out.print("Heap: {} after the first pause, {} after the last, {} at most\n",
              format_bytes(static_cast<double>(heap.first->total())),
              format_bytes(static_cast<double>(heap.last.total())),
              format_bytes(static_cast<double>(heap.largest)));
  }
  out.print("{}, {} in all, {} of the time\n", count_of(static_cast<double>(pauses.count()), "pause"),
            duration_text(pauses.total_ns()),
            format_share(static_cast<double>(pauses.total_ns()), static_cast<double>(info.duration_ns)));
  out.print("p50 {}, p99 {}, max {}\n", duration_text(pauses.percentile_ns(50)),
            duration_text(pauses.percentile_ns(99)), duration_text(pauses.max_ns()));
  out.print("Samples: {}\n\n{:>21}  {:>7}\n", describe_shortfalls(info.quality), "PAUSE", "COUNT");
  const auto histogram = pauses.histogram();
  const uint64_t tallest = std::ranges::max(histogram, {}, &PauseStatistics::Bucket::count).count;
  for (const auto& [from_ns, to_ns, count] : histogram) {
    const std::string bar((count * histogram_bar_width + tallest - 1) / tallest, '#');
    out.print("{:>8} .. {:>9}  {:>7}{}{}\n", duration_text(from_ns), duration_text(to_ns), count_text(count),
              bar.empty() ? "" : "  ", bar);
  }
}

void print_gc_summary_as_json(const PauseStatistics& pauses, const HeapTrend& heap, const ProfileInfo& info,
                              Sink& out) {
  Json buckets = Json::array();
  for (const auto& [from_ns, to_ns, count] : pauses.histogram())
    buckets.push_back({{"from_ns", from_ns}, {"to_ns", to_ns}, {"count", count}});
  const Json summary = {{"pid", info.pid},
                        {"runtime", info.runtime},
                        {"duration_ns", info.duration_ns},
                        {"collections", pauses.collection_count()},
                        {"collections_by_generation", pauses.collections_by_generation()},
                        {"pauses", pauses.count()},
                        {"total_pause_ns", pauses.total_ns()},
                        {"share", static_cast<double>(pauses.total_ns()) /
                                      static_cast<double>(std::max<uint64_t>(info.duration_ns, 1))},
                        {"p50_ns", pauses.percentile_ns(50)},
                        {"p99_ns", pauses.percentile_ns(99)},
                        {"max_ns", pauses.max_ns()},
                        {"histogram", buckets},
                        {"lost_samples", info.quality.lost_samples},
                        {"start", format_utc(info.start_unix_ns)},
                        {"first_heap", sizes_json(heap.first)},
                        {"last_heap", heap.first ? sizes_json(heap.last) : Json()}};
  out.print("{}],\n\"summary\":{}}}\n", pauses.count() == 0 ? "{\"pauses\":[" : "\n", json_text(summary));
}

}  // namespace

void PauseWriter::add(const GcPause& pause) {
  (is_json_ ? print_pause_as_json : print_pause_as_text)(pause, statistics_.count() == 0, out_);
  statistics_.add_pause(pause.duration_ns);
  for (const Collection& collection : pause.collections) statistics_.add_collection(collection.generation);
  if (pause.heap)
    heap_ = {heap_.first.value_or(*pause.heap), *pause.heap, std::max(heap_.largest, pause.heap->total())};
  out_.flush();
}

void PauseWriter::finish(const ProfileInfo& info) {
  (is_json_ ? print_gc_summary_as_json : print_gc_summary_as_text)(statistics_, heap_, info, out_);
}

}  // namespace clrprobe
