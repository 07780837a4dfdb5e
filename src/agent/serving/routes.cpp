#include "agent/serving/routes.h"

#include <fmt/format.h>
#include <algorithm>

#include "profile/kinds.h"
#include "profile/markers.h"
#include "profile/merge.h"
#include "profile/views.h"
#include "report/files/gzip.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

constexpr std::string_view pprof_path = "/debug/pprof/";
constexpr size_t max_merged_bytes = 4'000'000;

// As Go names them. The last three tell a scraper that the values do not add up over time.
constexpr std::array<std::pair<std::string_view, ProfileKind>, 8> go_names{{
    {"profile", ProfileKind::Cpu},
    {"allocs", ProfileKind::Alloc},
    {"heap", ProfileKind::Leaks},
    {"mutex", ProfileKind::Locks},
    {"block", ProfileKind::OffCpu},
    {"delta_heap", ProfileKind::Alloc},
    {"delta_mutex", ProfileKind::Locks},
    {"delta_block", ProfileKind::OffCpu},
}};
constexpr std::array go_parameters{"seconds", "gc", "debug", "timeout"};
constexpr std::array<std::string_view, 9> choosable_labels{
    service_label, pid_label,       host_label,    container_label, container_id_label,
    pod_label,     namespace_label, runtime_label, endpoint_label};

std::optional<ProfileKind> kind_at(std::string_view name) {
  const auto* const found = std::ranges::find(go_names, name, [](const auto& each) { return each.first; });
  return found == go_names.end() ? profile_kind_named(name) : found->second;
}

std::string merged_pprof(ProfileKind kind, const std::vector<std::shared_ptr<const Export>>& parts,
                         const LabelChoice& endpoints) {
  Merger merger;
  for (const auto& exported : parts) {
    Profile part = parse_pprof(gunzipped(exported->pprof), {});
    std::erase_if(part.samples(), [&](const auto& each) {
      return !has_chosen_labels(part.labels(each.first.labels), endpoints);
    });
    merger.add(part, exported->labels);
  }
  Profile whole = merger.finish();
  whole.info.kind = kind;
  if (parts.empty()) whole.info.start_unix_ns = clock_ns(CLOCK_REALTIME);
  StringSink out;
  write_plain_pprof(whole, out);
  return out.text();
}

}  // namespace

// Requests may take a tenth of a core.
Routes::Routes(const Board& board, const Watchdog& watchdog, std::set<ProfileKind> kinds)
    : board_(board),
      watchdog_(watchdog),
      kinds_(std::move(kinds)),
      merging_ns_(3 * ns_per_second, 30 * ns_per_second) {}

Reply Routes::answer(const Request& request) {
  if (request.path == "/healthz")
    return watchdog_.is_well() ? Reply{200, "ok\n"} : Reply{503, "the agent is stuck\n"};
  if (!request.is_authorized)
    return {401, "give the token of --listen-token-file, as a bearer token or a password\n"};
  if (request.path == "/metrics") return {200, board_.metrics(), "text/plain; version=0.0.4; charset=utf-8"};
  if (request.path == "/" || request.path == pprof_path) return index();
  if (request.path.starts_with(pprof_path))
    return profile(std::string_view(request.path).substr(pprof_path.size()), request.query);
  return {404, index().body};
}

Reply Routes::index() const {
  std::string text = "/healthz\n/metrics\n";
  for (const ProfileKind kind : kinds_) text += fmt::format("{}{}\n", pprof_path, traits_of(kind).name);
  return {200, text};
}

Reply Routes::profile(std::string_view name, LabelChoice choice) {
  const auto kind = kind_at(name);
  if (!kind) return {404, index().body};
  if (!kinds_.contains(*kind))
    return {404, fmt::format("this agent does not record {}; it serves:\n{}", traits_of(*kind).name,
                             index().body)};
  for (const char* parameter : go_parameters) choice.erase(parameter);
  if (!std::ranges::all_of(
          choice, [](const auto& each) { return std::ranges::count(choosable_labels, each.first) > 0; }))
    return {400, fmt::format("the labels to choose by are: {}\n", fmt::join(choosable_labels, ", "))};
  if (merging_ns_.is_spent()) return {429, "too many profiles were asked for\n"};

  LabelChoice endpoints;
  while (auto entry = choice.extract(endpoint_label)) endpoints.insert(std::move(entry));
  auto parts = board_.latest(*kind);
  std::erase_if(parts, [&](const auto& each) { return !has_chosen_labels(each->labels, choice); });
  size_t bytes = 0;
  for (const auto& part : parts) bytes += part->pprof.size();
  if (bytes > max_merged_bytes)
    return {422, "that is past the limit of 4 MB; choose fewer processes, as with ?service=NAME\n"};

  const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  Reply reply{200, merged_pprof(*kind, parts, endpoints), "application/octet-stream"};
  merging_ns_.spend(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
  return reply;
}

}  // namespace clrprobe
