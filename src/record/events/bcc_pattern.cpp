#include "record/events/bcc_pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/regex.h"
#include "base/text.h"
#include "binary/usdt.h"
#include "kernel/uprobes.h"
#include "runtime/events/near_names.h"

namespace clrprobe {
namespace {

constexpr std::array<std::string_view, 2> event_prefixes = {"EventXplatEnabled", "FireEtXplat"};
constexpr size_t max_matched_functions = 4000;

bool names_runtime(std::string_view library) {
  return names_library(library, "libcoreclr.so");
}

// A path may be the user's or the target's, and may lead through symbolic links.
bool leads_to(const Process& process, const std::string& path, const Mapping& mapping) {
  struct stat mapped {};
  if (fstat(process.open_mapped_file(mapping).get(), &mapped) != 0) return false;
  const auto is_mapped = [&](const struct stat& file) {
    return file.st_dev == mapped.st_dev && file.st_ino == mapped.st_ino;
  };
  struct stat file {};
  std::error_code ignored;
  return (stat(path.c_str(), &file) == 0 && is_mapped(file)) ||
         (fstat(process.locate(path).get(), &file) == 0 && is_mapped(file)) ||
         std::filesystem::canonical(path, ignored) == mapping.path;
}

Mapping find_library(const Target& target, const std::string& library) {
  const Process& process = target.process();
  if (target.has_runtime() && names_runtime(library)) return target.runtime().module().mapping();
  const bool is_path = library.find('/') != std::string::npos;
  std::vector<std::string> mapped_names;
  for (const Mapping& mapping : process.mappings()) {
    if (!mapping.executable || mapping.inode == 0 || mapping.shared || mapping.path.ends_with(".dll"))
      continue;
    if (names_library(library, mapping.path) || (is_path && leads_to(process, library, mapping)))
      return mapping;
    mapped_names.emplace_back(base_name(mapping.path));
  }
  if (names_runtime(base_name(library))) {
    if (!target.has_runtime()) Runtime::refuse(process);
    throw Error(fmt::format("{} is not the runtime of process {}, which has mapped {}", library,
                            process.pid(), target.runtime().module().mapping().path),
                "write coreclr: in place of the path, which always means the mapped runtime");
  }
  throw Error(fmt::format("process {} has not mapped a library called {}", process.pid(), library),
              suggest_names(base_name(library), mapped_names) +
                  fmt::format("/proc/{}/maps lists its libraries", process.pid()));
}

// The runtime copies these pieces of code elsewhere, and a breakpoint in a copy would kill the process.
bool is_copied_by_runtime(std::string_view symbol) {
  constexpr std::array marks = {"WriteBarrier", "JIT_Patched", "Template",
                                "PrecodeCode",  "StubCode",    "ThunkCode"};
  return std::ranges::any_of(marks,
                             [&](const char* mark) { return symbol.find(mark) != std::string_view::npos; });
}

bool is_event_symbol(std::string_view symbol) {
  return std::ranges::any_of(event_prefixes,
                             [&](std::string_view prefix) { return symbol.starts_with(prefix); });
}

struct Candidate {
  std::string_view name;
  uint64_t address = 0;
  std::string_view obstacle;  // Why it cannot be probed.
};

std::vector<Candidate> candidates_in(const ElfModule& module, const BccPattern& pattern, bool is_runtime) {
  std::vector<Candidate> candidates;
  if (pattern.is_usdt && is_runtime) return candidates;
  if (pattern.is_usdt) {
    for (const UsdtProbe& probe : read_usdt_probes(module.file())) {
      candidates.push_back(
          {probe.name, probe.address, probe.has_semaphore ? "it needs a write to the process" : ""});
    }
    return candidates;
  }
  for (const ElfSymbol& symbol : module.symbols()) {
    const std::string_view name = symbol.name.substr(0, symbol.name.find('@'));
    if (symbol.type == STT_GNU_IFUNC) {
      candidates.push_back(
          {name, symbol.address, "it only picks one of several implementations, at load time"});
    } else if (symbol.type == STT_FUNC && !(is_runtime && is_event_symbol(name))) {
      candidates.push_back({name, symbol.address,
                            is_runtime && is_copied_by_runtime(name) ? "the runtime copies its code" : ""});
    }
  }
  return candidates;
}

// Returns what has to be said of those that matched but cannot be probed.
std::string match_functions(const Process& process, const BccPattern& pattern,
                            const std::vector<Candidate>& candidates, MatchedSites& sites) {
  std::map<uint64_t, Candidate> matched;
  for (const Candidate& candidate : candidates) {
    if (pattern.matches(candidate.name)) matched.try_emplace(candidate.address, candidate);
  }
  if (matched.size() > max_matched_functions) {
    throw Error(fmt::format("'{}' matches {} functions, and the limit is {}", pattern.name, matched.size(),
                            max_matched_functions),
                "use a narrower pattern");
  }
  std::string first_refusal;
  for (auto& [address, candidate] : matched) {
    if (candidate.obstacle.empty() && !is_safe_probe_site(process, *sites.module, address)) {
      candidate.obstacle = "its first instruction is not safe to probe";
    }
    if (candidate.obstacle.empty()) {
      sites.functions.push_back(address);
    } else if (first_refusal.empty()) {
      first_refusal = fmt::format("{} cannot be probed: {}", candidate.name, candidate.obstacle);
    }
  }
  const size_t refused = matched.size() - sites.functions.size();
  return refused > 1 ? fmt::format("{}; nor can {} more", first_refusal, refused - 1) : first_refusal;
}

std::vector<std::string> spellings_of(const RuntimeEvent& event, const BccPattern& pattern) {
  if (pattern.is_usdt) return {event.name};
  return {std::string(event_prefixes[0]) + event.name, std::string(event_prefixes[1]) + event.name};
}

[[noreturn]] void refuse_unmatched(const BccPattern& pattern, const std::vector<Candidate>& candidates,
                                   const MatchedSites& sites) {
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const Candidate& candidate : candidates) names.emplace_back(candidate.name);
  if (sites.index) {
    for (const RuntimeEvent& event : sites.index->catalogue().events()) {
      if (!event.calls.empty()) std::ranges::move(spellings_of(event, pattern), std::back_inserter(names));
    }
  }
  throw Error(fmt::format("nothing in {} matches '{}'", sites.module->mapping().path, pattern.name),
              suggest_names(pattern.name, names) + "the whole name must match, and * stands for any text");
}

}  // namespace

bool names_library(std::string_view library, std::string_view mapped_path) {
  const std::string_view file = base_name(mapped_path);
  if (library == mapped_path || library == file) return true;
  if (file.starts_with("ld-musl-") && (library == "c" || library == "libc")) return true;
  for (const std::string& stem : {std::string(library), "lib" + std::string(library)}) {
    if (!file.starts_with(stem)) continue;
    const std::string_view rest = file.substr(stem.size());
    const bool is_version =
        rest.size() > 1 && (rest[0] == '-' || rest[0] == '.') && rest[1] >= '0' && rest[1] <= '9';
    if (rest == ".so" || rest.starts_with(".so.") ||
        (is_version && file.find(".so") != std::string_view::npos))
      return true;
  }
  return false;
}

BccPattern::BccPattern(const std::string& text, bool is_regex) {
  std::string_view rest = text;
  const bool has_type = std::ranges::count(text, ':') >= 2 && text[1] == ':' &&
                        std::string_view("ptu").find(text[0]) != std::string_view::npos;
  if (has_type) rest.remove_prefix(2);
  const size_t colon = rest.find(':');
  if (colon == std::string_view::npos || colon == 0 || (has_type && text[0] == 't')) {
    throw Error(fmt::format("'{}' names no library, and clrprobe does not count kernel probes", text),
                "write LIB:FUNC or u:LIB:PROBE, as in c:malloc or 'coreclr:FireEtXplatGCStart*'",
                ExitStatus::Usage);
  }
  library = rest.substr(0, colon);
  name = rest.substr(colon + 1);
  is_usdt = has_type && text[0] == 'u';
  std::string wildcards;
  for (const char letter : name) wildcards += letter == '*' ? ".*" : std::string(1, letter);
  matches = [expression = Regex(is_regex ? name : "(?:" + wildcards + ")$", Regex::Syntax::Perl)](
                std::string_view symbol) { return expression.matches_start_of(symbol); };
}

bool BccPattern::means_runtime() const {
  return names_runtime(base_name(library));
}

size_t MatchedSites::count() const {
  std::set<const RuntimeEvent*> distinct;
  for (const EventPlan::Probe& probe : events.probes) distinct.insert(probe.event);
  return distinct.size() + functions.size();
}

MatchedSites match_sites(const Target& target, const BccPattern& pattern, bool enable_events) {
  const Process& process = target.process();
  const Mapping mapping = find_library(target, pattern.library);
  const bool is_runtime = target.has_runtime() && mapping.same_file(target.runtime().module().mapping());
  MatchedSites sites;
  std::vector<EventRoute> routes;
  if (is_runtime) {
    sites.module = &target.runtime().module();
    sites.index = std::make_unique<EventIndex>(target.runtime());
    routes = sites.index->routes([&](const RuntimeEvent& event) {
      return std::ranges::any_of(spellings_of(event, pattern), pattern.matches);
    });
  } else {
    sites.other_module = ElfModule::open(process, mapping);
    sites.module = sites.other_module.get();
    if (!sites.module) throw system_error("cannot read " + mapping.path, errno);
  }

  const std::vector<Candidate> candidates = candidates_in(*sites.module, pattern, is_runtime);
  const std::string refusal = match_functions(process, pattern, candidates, sites);
  if (routes.empty() && sites.functions.empty()) {
    if (refusal.empty()) refuse_unmatched(pattern, candidates, sites);
    throw Error(refusal, "probe a function that calls it instead");
  }
  if (!refusal.empty()) notify(refusal);
  if (!routes.empty())
    sites.events = plan_events(*sites.index, routes, {enable_events, !sites.functions.empty()});
  return sites;
}

}  // namespace clrprobe
