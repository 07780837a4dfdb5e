#include "record/calls/call_recorder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.h"

namespace clrprobe {
namespace {

constexpr const char* breakpoint_program = "on_breakpoint";
// What a hit in the target does beyond the bare trap: the walk of its stack.
constexpr double call_work_ns = 1000;
// The budget of this long may be spent at once, so that a burst of calls is counted whole.
constexpr double burst_ns = 10 * ns_per_second;
constexpr uint64_t budget_check_ns = 5 * ns_per_ms;
constexpr size_t max_call_warnings = 20;

constexpr int last_generation = 4;

// Of a method's bodies, the one made last is the highest.
int generation_of(const MethodEntry& entry) {
  if (entry.tier == "ReadyToRun" || entry.tier == "NGEN") return 0;
  if (entry.tier.ends_with("instrumented")) return 2;
  if (entry.tier.starts_with("tier 0")) return 1;
  return entry.tier.empty() ? 3 : last_generation;
}

std::string no_code_yet(const std::string& name) {
  return fmt::format("{} has no code yet: it has never run, is always inlined, or is misspelt", name);
}

}  // namespace

CallRecorder::CallRecorder(Channel& channel, CallOptions options)
    : options_(std::move(options)),
      finder_(channel.target(), options_.methods),
      channel_(channel),
      breakpoints_(channel.bpf().program(breakpoint_program),
                   channel.define(
                       {.wants_stack = true, .on_sample = [this](const Sample& sample) { count(sample); }})),
      hits_(channel.slot().state().breakpoint_hits),
      hit_ns_(breakpoints_.measure_hit_ns() + call_work_ns) {
  channel_.set_route("hardware breakpoints");
}

void CallRecorder::count(const Sample& sample) {
  const uint64_t start = code_address_of(sample.frames[0]).address;
  // Until a freed method's breakpoint is taken away, it fires for the next one at its address.
  const auto transient = transient_names_.find(start);
  if (transient != transient_names_.end() &&
      channel_.table().frame(channel_.code().at(sample.frames[0], sample.time_ns).frame).name !=
          transient->second) {
    return;
  }
  if (called_starts_.insert(start).second) first_called_ns_ = sample.time_ns;
  channel_.add({channel_.stack_of(sample, options_.view), channel_.thread_of(sample)},
               {.value = 1, .count = 1});
}

// False if it has been said, or too much has.
bool CallRecorder::announce(const std::string& text) {
  if (warnings_.size() == max_call_warnings || !warnings_.insert(text).second) return false;
  notify(text);
  return true;
}

void CallRecorder::warn(const std::string& text) {
  if (announce(text)) channel_.note(text);
}

void CallRecorder::warn_from_now_on(const std::string& text) {
  if (announce(text)) channel_.add_caveat(text);
}

void CallRecorder::note_caveats_of(const MethodEntry& entry) {
  transient_names_.erase(entry.start);
  if (entry.is_transient) transient_names_[entry.start] = entry.name;
  if (entry.loops_to_start)
    warn_from_now_on(
        fmt::format("{} begins with a loop, and each of its rounds counts as a call", entry.description()));
  for (const MethodEntry& other : breakpoints_.newest_bodies()) {
    if (other.name == entry.name && other.method != entry.method)
      warn_from_now_on(fmt::format(
          "several methods are named {}, and count as one; to pick one, give its address", entry.name));
  }
}

void CallRecorder::start() {
  std::vector<MethodEntry> entries = finder_.find_first();
  // Naming every method of a large process takes long enough for more to be compiled.
  looked_ns_ = monotonic_ns();
  std::ranges::move(finder_.find_new(), std::back_inserter(entries));
  std::ranges::stable_sort(entries, {}, generation_of);
  std::map<uint64_t, MethodEntry> newest;
  for (const MethodEntry& entry : entries) newest[entry.method] = entry;
  const auto refuse = [&] {
    std::vector<MethodEntry> bodies;
    bodies.reserve(newest.size());
    for (const auto& [method, entry] : newest) bodies.push_back(entry);
    const size_t taken = Breakpoints::max_count - breakpoints_.available();
    return Error(
        fmt::format("the processor's four hardware breakpoints are used up{}: {} methods need one each: {}",
                    taken > 0 ? fmt::format(", {} of them by other programs", taken) : "", bodies.size(),
                    describe_entries(bodies)),
        "count fewer methods at a time; to pick one overload, give its address as METHOD");
  };
  if (newest.size() > Breakpoints::max_count) throw refuse();
  for (const MethodEntry& entry : entries) {
    breakpoints_.add(entry);
    note_caveats_of(entry);
  }
  for (const std::string& name : finder_.names_without_code()) notify(no_code_yet(name) + "; waiting for it");
  charged_hits_ = full_hits_ = hits_;
  charged_ns_ = full_ns_ = monotonic_ns();
  spare_ns_ = options_.budget.value_or(0) * burst_ns;
  if (!breakpoints_.assign().empty()) throw refuse();
}

void CallRecorder::follow_new_code() {
  if (channel_.target().process().memory_is_gone()) return;
  const uint64_t previous_look_ns = std::exchange(looked_ns_, monotonic_ns());
  breakpoints_.remove_if([&](const MethodEntry& entry) { return !finder_.is_still_there(entry); });
  std::vector<MethodEntry> entries = finder_.find_new();
  std::ranges::stable_sort(entries, {}, generation_of);
  std::erase_if(entries, [&](const MethodEntry& entry) { return !breakpoints_.add(entry); });
  for (const MethodEntry& entry : breakpoints_.assign())
    warn_from_now_on(
        fmt::format("calls of {} are missed: the four hardware breakpoints are used up", entry.name));
  for (const MethodEntry& entry : entries) {
    note_caveats_of(entry);
    warn(fmt::format("calls may have been missed: {} is new code, which had no breakpoint for up to {} ms",
                     entry.description(), (monotonic_ns() - previous_look_ns) / ns_per_ms + 1));
  }
}

void CallRecorder::keep_within_budget(uint64_t now_ns) {
  const double budget = options_.budget.value_or(0);
  const uint64_t hits = hits_;
  spare_ns_ += budget * static_cast<double>(now_ns - std::exchange(charged_ns_, now_ns)) -
               hit_ns_ * static_cast<double>(hits - std::exchange(charged_hits_, hits));
  if (spare_ns_ >= budget * burst_ns) {
    spare_ns_ = budget * burst_ns;
    full_hits_ = hits;
    full_ns_ = now_ns;
  }
  if (spare_ns_ >= 0) return;
  breakpoints_.clear();
  const double calls_per_ns = static_cast<double>(hits - full_hits_) / static_cast<double>(now_ns - full_ns_);
  is_too_hot_ = true;
  const Error error(
      fmt::format(
          "stopped early, the method is too hot: {:.0f} calls a second at {:.1f} µs each take {:.0f}% of a "
          "core, and --max-overhead is {:g}%",
          calls_per_ns * ns_per_second, hit_ns_ / 1000, 100 * calls_per_ns * hit_ns_, 100 * budget),
      "find its callers with `clrprobe cpu`, or raise --max-overhead");
  channel_.note(error.what());
  throw Error(error);
}

uint64_t CallRecorder::on_wake_up(uint64_t now_ns) {
  if (options_.budget) keep_within_budget(now_ns);
  // A look reads the runtime's maps of all code, so in a large process looks are rarer. A body that has just
  // begun to be called is the likeliest to get a successor.
  constexpr uint64_t max_rest_ns = 500 * ns_per_ms;
  const uint64_t rest_factor = now_ns < first_called_ns_ + ns_per_second ? 4 : 50;
  if (now_ns >= looked_ns_ + std::min(max_rest_ns, rest_factor * look_cost_ns_)) {
    const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    follow_new_code();
    look_cost_ns_ = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
  }
  return now_ns + budget_check_ns;
}

void CallRecorder::stop() {
  is_stopped_ = true;
  if (!is_too_hot_) follow_new_code();
  breakpoints_.clear();
  for (const MethodEntry& entry : breakpoints_.newest_bodies()) {
    if (channel_.target().process().memory_is_gone() && generation_of(entry) < last_generation) {
      warn(fmt::format("calls may have been missed if {} was compiled again in the process's last {} ms",
                       entry.name, (monotonic_ns() - looked_ns_) / ns_per_ms + 1));
    }
  }
  for (const std::string& name : finder_.names_without_code()) channel_.note(no_code_yet(name));
  // The kernel skips a perf event's program on a processor where another is running or was preempted.
  if (breakpoints_.hits() > hits_)
    warn(fmt::format("{} calls may have been missed while the kernel ran other BPF programs",
                     breakpoints_.hits() - hits_));
}

void CallRecorder::complete_interval() {
  if (!is_stopped_) return;
  for (const MethodEntry& entry : breakpoints_.newest_bodies()) {
    if (!called_starts_.contains(entry.start))
      channel_.note(
          fmt::format("no call arrived at {}; where it is inlined, none is seen", entry.description()));
  }
}

Error CallRecorder::why_empty() const {
  const std::vector<std::string> missing = finder_.names_without_code();
  if (missing.size() == options_.methods.size()) {
    return Error("nothing was recorded: " + no_code_yet(fmt::to_string(fmt::join(missing, " and "))),
                 "check the name against a report of `clrprobe cpu`, and make the program run it",
                 ExitStatus::NothingRecorded);
  }
  const std::vector<MethodEntry> bodies = breakpoints_.newest_bodies();
  return Error("nothing was recorded: no call arrived " +
                   (bodies.empty() ? "before the code was freed" : "at " + describe_entries(bodies)),
               "make the program call it; where it was inlined, count its caller",
               ExitStatus::NothingRecorded);
}

Kind calls_kind(const CallOptions& options) {
  return {.channel = CHANNEL_CALLS,
          .profile = ProfileKind::Calls,
          .programs = {breakpoint_program},
          .ring_bytes = ring_bytes_for_bursts,
          .make_recorder = recorder_maker<CallRecorder>(options)};
}

std::string check_breakpoints() {
  const BpfObject loaded({.programs = {breakpoint_program}, .ring_bytes = 1 << 16});
  const double hit_ns = Breakpoints(loaded.program(breakpoint_program), 0).measure_hit_ns();
  return fmt::format("hardware breakpoints, about {:.1f} µs a call", hit_ns / 1000);
}

}  // namespace clrprobe
