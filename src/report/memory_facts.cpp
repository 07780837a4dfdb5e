#include "report/memory_facts.h"

#include <fmt/format.h>

#include "report/numbers.h"

namespace clrprobe {
namespace {

struct NamedFigure {
  const char* figure;
  const char* words;
};

std::string signed_bytes(double bytes) {
  return (bytes < 0 ? "-" : "+") + format_bytes(std::abs(bytes));
}

// "9 MB: 4 MB code, 5 MB native"
std::string sum_of_parts(const ProfileInfo& info, std::initializer_list<NamedFigure> parts,
                         std::string (*format)(double)) {
  double sum = 0;
  std::string text;
  for (const auto& [figure, words] : parts) {
    const auto found = info.figures.find(figure);
    if (found == info.figures.end()) continue;
    sum += found->second;
    text += fmt::format("{} {} {}", text.empty() ? ":" : ",", format(found->second), words);
  }
  return text.empty() ? text : format(sum) + text;
}

}  // namespace

std::vector<Fact> memory_facts(const ProfileInfo& info) {
  const auto has = [&](const char* name) { return info.figures.contains(name); };
  const auto figure = [&](const char* name) { return has(name) ? info.figures.at(name) : 0; };
  std::vector<Fact> facts;
  if (has("garbage_bytes"))
    facts.push_back({"Garbage", fmt::format("{} in {} objects, which the next collections will free",
                                            format_bytes(figure("garbage_bytes")),
                                            format_count(figure("garbage_objects")))});
  facts.push_back({"Heap", sum_of_parts(info,
                                        {{"gen0_bytes", "gen0"},
                                         {"gen1_bytes", "gen1"},
                                         {"gen2_bytes", "gen2"},
                                         {"large_heap_bytes", "large"},
                                         {"pinned_heap_bytes", "pinned"},
                                         {"free_bytes", "free"}},
                                        format_bytes)});
  facts.push_back({"Resident", sum_of_parts(info,
                                            {{"resident_gc_heap_bytes", "GC heap"},
                                             {"resident_code_bytes", "code"},
                                             {"resident_stack_bytes", "stacks"},
                                             {"resident_native_bytes", "native"}},
                                            format_bytes)});
  facts.push_back({"Resident", sum_of_parts(info,
                                            {{"managed_growth_bytes", "managed"},
                                             {"native_growth_bytes", "native"},
                                             {"other_growth_bytes", "code and stacks"}},
                                            signed_bytes)});
  if (has("references")) {
    std::string text =
        fmt::format("{} references; {} changed while they were read", format_count(figure("references")),
                    format_count(figure("changed_references")));
    if (figure("unreadable_bytes") > 0)
      text += fmt::format("; {} could not be read", format_bytes(figure("unreadable_bytes")));
    if (has("paused_ns"))
      text += fmt::format("; the process was stopped for {}", format_duration(figure("paused_ns")));
    facts.push_back({"Traced", text});
  }
  return facts;
}

}  // namespace clrprobe
