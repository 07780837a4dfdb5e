#include "agent/agent.h"

#include <fmt/format.h>
#include <malloc.h>
#include <strings.h>
#include <sys/utsname.h>

#include "agent/agent_kinds.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/options/quantity.h"
#include "cli/options/recording_options.h"
#include "cli/recording/signals.h"
#include "record/cpu/sampling_clock.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

constexpr double usual_agent_budget = 0.01;
// Not 50, which would keep step with the program's timers.
constexpr int64_t usual_agent_hertz = 49;

struct AgentArguments {
  WatchOptions watch;
  std::vector<std::string> patterns;
  std::optional<int64_t> max_processes;
  std::vector<std::string> kinds;
  OverheadOption overhead{usual_agent_budget};
  std::optional<int64_t> hertz;
  std::optional<int64_t> interval_seconds;
  std::optional<double> duration_seconds;
  std::string folder;
  std::string keep;
  std::string max_size;
  PushOptions push;
  ListenOptions listen;
};

std::set<ProfileKind> chosen_agent_kinds(const std::vector<std::string>& lists) {
  std::vector<ProfileKind> all(usual_agent_kinds.begin(), usual_agent_kinds.end());
  all.insert(all.end(), further_agent_kinds.begin(), further_agent_kinds.end());
  std::set<ProfileKind> chosen;
  const std::string words = lists.empty() ? "default" : fmt::to_string(fmt::join(lists, ","));
  for (const std::string_view piece : split(words, ',')) {
    const std::string word(trim(piece));
    const auto is = [&](std::string_view name) {
      return strcasecmp(word.c_str(), std::string(name).c_str()) == 0;
    };
    const auto named = std::ranges::find_if(all, [&](ProfileKind kind) { return is(traits_of(kind).name); });
    if (is("default") || is("all")) {
      chosen.insert(all.begin(), is("all") ? all.end() : all.begin() + usual_agent_kinds.size());
    } else if (named != all.end()) {
      chosen.insert(*named);
    } else {
      chosen.clear();
      break;
    }
  }
  if (!chosen.empty()) return chosen;
  throw Error(fmt::format("--kinds: the agent cannot record '{}'", words),
              "choose from cpu, alloc, exceptions, locks, gc, offcpu, leaks, default and all",
              ExitStatus::Usage);
}

// Returns whether the output is wanted.
bool has_output(std::string_view flag, const std::string& value, std::string_view its_options,
                bool are_any_given) {
  if (value.empty() && are_any_given)
    throw Error(fmt::format("{} cannot be used without {}", its_options, flag), fmt::format("add {}", flag),
                ExitStatus::Usage);
  return !value.empty();
}

uint64_t store_limit(std::string_view flag, const std::string& text, Unit unit, double least,
                     std::string_view least_text) {
  constexpr double most = 1e18;
  const double limit = parse_quantity(flag, text, unit);
  if (limit < least)
    throw Error(fmt::format("{}: '{}' would keep nothing", flag, text),
                fmt::format("give at least {}", least_text), ExitStatus::Usage);
  return static_cast<uint64_t>(std::min(limit, most));
}

void add_outputs(const AgentArguments& given, AgentOptions& options) {
  if (has_output("--dir", given.folder, "--keep and --max-size", !(given.keep + given.max_size).empty())) {
    options.store = {
        given.folder,
        store_limit("--keep", given.keep.empty() ? "3d" : given.keep, Unit::Nanoseconds, ns_per_second, "1s"),
        store_limit("--max-size", given.max_size.empty() ? "1GB" : given.max_size, Unit::Size, 10'000,
                    "10kB")};
  }
  const PushOptions& push = given.push;
  if (has_output("--push", push.url, "the --push-* options",
                 !(push.token_file + push.basic_file + push.tenant + push.ca_file).empty()))
    options.push = push;
  if (has_output("--listen", given.listen.address, "the --listen-* options",
                 given.listen.is_open || !given.listen.token_file.empty()))
    options.listen = given.listen;
  if (!options.store && !options.push && !options.listen)
    throw Error("the agent has nowhere to put what it records", "give --dir, --push or --listen",
                ExitStatus::Usage);
}

AgentOptions agent_options(const AgentArguments& given) {
  AgentOptions options{.watch = given.watch,
                       .kinds = chosen_agent_kinds(given.kinds),
                       .budget = given.overhead.budget(),
                       .hertz = static_cast<uint64_t>(given.hertz.value_or(usual_agent_hertz)),
                       .interval_ns = given.interval_seconds.value_or(60) * ns_per_second};
  WatchOptions& watch = options.watch;
  for (const std::string& pattern : given.patterns)
    watch.choice.commands.emplace_back(pattern, Regex::Syntax::PosixExtended);
  if (given.max_processes) watch.max_processes = static_cast<uint32_t>(*given.max_processes);
  if (utsname machine{}; watch.host.empty() && uname(&machine) == 0) watch.host = machine.nodename;
  watch.names.implies_lines = true;
  watch.names.reads_environment = false;
  add_outputs(given, options);
  return options;
}

ExitStatus run_agent(const AgentArguments& given) {
  // One thread frees what another has made, and an arena for each would keep it all.
  mallopt(M_ARENA_MAX, 1);
  const Signals signals(false);
  Agent agent(agent_options(given));
  const uint64_t end_ns =
      given.duration_seconds ? monotonic_ns() + static_cast<uint64_t>(*given.duration_seconds * ns_per_second)
                             : Recorder::never;
  bool is_asked_to_end = false;
  try {
    while (monotonic_ns() < end_ns && !(is_asked_to_end = signals.take(nullptr)))
      agent.advance(end_ns, signals.descriptor());
  } catch (const std::exception&) {
    // What the other processes have recorded is still good.
    error_of([&] { agent.stop(); });
    throw;
  }
  agent.stop();

  const auto dropped = static_cast<double>(agent.dropped_profiles());
  if (dropped > 0) notify(count_of(dropped, "profile") + " could not be delivered");
  if (is_asked_to_end) return ExitStatus::Result;
  if (agent.attached_processes() == 0)
    throw Error("no .NET process was recorded",
                "`clrprobe ps` lists them; check --match and the other filters", ExitStatus::NothingRecorded);
  return dropped > 0 ? ExitStatus::Failure : ExitStatus::Result;
}

void add_choice_options(Options& options, AgentArguments& given) {
  ProcessChoice& choice = given.watch.choice;
  options.list("--match", "REGEX", given.patterns,
               "Only processes whose command line has a match; may repeat");
  options.list("--container", "NAME", choice.containers,
               "Only containers of this name or id; may repeat, and * is a wildcard");
  options.list("--pod", "NAME", choice.pods, "Only pods of this name, such as 'shop-*'; may repeat");
  options.list("--namespace", "NAME", choice.namespaces, "Only pods in this namespace; may repeat");
  options.integer("--max-processes", "COUNT", given.max_processes, 1, 1024,
                  "Record at most this many at once (default: 256)");
  options.list("--kinds", "LIST", given.kinds,
               "What to record: default (cpu, alloc, exceptions, locks, gc), offcpu, leaks, or all; as in "
               "default,leaks");
  given.overhead.add_to(options, "The most time that each process may lose to all kinds",
                        "takes every event");
  options.integer("-F,--frequency", "HZ", given.hertz, 1, SamplingClock::max_hertz,
                  "CPU samples a second on each processor (default: 49)");
  options.list("--pdb-path", "FOLDER", given.watch.names.pdb_paths, "Look for PDBs here first");
}

void add_destination_options(Options& options, AgentArguments& given) {
  options.text("--dir", "FOLDER", given.folder, "Keep a pprof file here for each process, kind and interval");
  options.text("--keep", "TIME", given.keep, "Remove files that are older (default: 3d)");
  options.text("--max-size", "SIZE", given.max_size,
               "Remove the oldest files to stay within this (default: 1GB)");
  options.text("--push", "URL", given.push.url, "Send the profiles to this Pyroscope server");
  options.text("--push-token-file", "FILE", given.push.token_file, "A bearer token for that server");
  options.text("--push-basic-file", "FILE", given.push.basic_file, "USER:PASSWORD for that server");
  options.text("--push-tenant", "ID", given.push.tenant, "The tenant on that server");
  options.text("--push-ca", "FILE", given.push.ca_file, "Certificates to trust in place of the system's");
  options.text("--listen", "[ADDRESS:]PORT", given.listen.address,
               "Serve /metrics, /healthz and /debug/pprof/; a bare port is on loopback");
  options.text("--listen-token-file", "FILE", given.listen.token_file, "A token that requests must bear");
  options.flag("--listen-without-token", given.listen.is_open,
               "Let anyone who can reach that address read it all");
}

Action define_agent(Options& options) {
  const auto given = std::make_shared<AgentArguments>();
  add_destination_options(options, *given);
  add_choice_options(options, *given);
  options.integer("-i,--interval", "SECONDS", given->interval_seconds, 1, 3600,
                  "The time that each profile covers (default: 60)");
  options.number("-d,--duration", "SECONDS", given->duration_seconds, 0.001, 1e9,
                 "Stop after this long (default: at SIGTERM or Ctrl-C)");
  options.text("--host", "NAME", given->watch.host, "The host label (default: this machine's name)");
  return [given](const std::vector<std::string>&) { return run_agent(*given); };
}

}  // namespace

Command agent_command() {
  return {.name = "agent",
          .summary = "Record every .NET process of this machine, all the time",
          .examples = {"sudo clrprobe agent --dir /var/lib/clrprobe",
                       "sudo clrprobe agent --push http://pyroscope:4040 --listen 9464",
                       "sudo clrprobe agent --dir recordings --match Shop --kinds default,leaks -i 10"},
          .define = define_agent};
}

}  // namespace clrprobe
