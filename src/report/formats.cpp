#include "report/formats.h"

#include <strings.h>

namespace clrprobe {
namespace {

template <typename Subject, void (*Write)(const Subject&, Sink&)>
void without_tables(const Subject& subject, const TableOptions&, Sink& out) {
  Write(subject, out);
}

template <void (*Write)(const Profile&, Sink&, Stacks)>
void with_view(const Profile& profile, const TableOptions& tables, Sink& out) {
  Write(profile, out, tables.stacks);
}

}  // namespace

const std::vector<Format>& all_formats() {
  // speedscope stands before json, whose ending it shares.
  static const std::vector<Format> formats = {
      {"text", {".txt", ".text"}, write_text, write_text, Stacks::Logical},
      {"folded",
       {".folded", ".collapsed"},
       without_tables<Profile, write_folded>,
       without_tables<Comparison, write_folded>},
      {"html",
       {".html", ".htm"},
       with_view<write_html>,
       without_tables<Comparison, write_html>,
       Stacks::Logical,
       true},
      {"svg",
       {".svg"},
       without_tables<Profile, write_svg>,
       without_tables<Comparison, write_svg>,
       Stacks::Logical},
      {"pprof", {".pb.gz", ".pprof", ".pprof.gz"}, with_view<write_pprof>, nullptr, Stacks::Physical, true},
      {"speedscope", {".speedscope.json", ".speedscope"}, without_tables<Profile, write_speedscope>},
      {"json", {".json"}, write_json, write_json},
  };
  return formats;
}

const Format* format_named(std::string_view name) {
  for (const Format& format : all_formats()) {
    if (format.name == name) return &format;
  }
  return nullptr;
}

const Format* format_of_path(std::string_view path) {
  for (const Format& format : all_formats()) {
    for (const std::string_view ending : format.endings) {
      if (path.size() < ending.size()) continue;
      if (strncasecmp(&path[path.size() - ending.size()], ending.data(), ending.size()) == 0) return &format;
    }
  }
  return nullptr;
}

}  // namespace clrprobe
