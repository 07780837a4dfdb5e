#include "record/annotate/instruction_recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"

namespace clrprobe {
namespace {

constexpr uint64_t max_body_bytes = 1 << 20;
constexpr uint64_t max_copied_bytes = 8 << 20;
constexpr size_t max_bodies = 100'000;

}  // namespace

InstructionRecorder::InstructionRecorder(Channel& channel, InstructionOptions options)
    : options_(std::move(options)),
      channel_(channel),
      disassembler_(channel.target(), options_.source_folders),
      clock_(options_.hertz) {
  channel_.set_route(clock_.description());
  channel_.define({.on_sample = [this](const Sample& sample) { count(sample.values[0], sample.time_ns); }});
}

void InstructionRecorder::count(uint64_t address, uint64_t time_ns) {
  ++samples_;
  Body* body = body_at(address, time_ns);
  if (!body) return;
  ++body->listing.samples;
  if (body->code.empty()) return;
  ++body->samples[address - body->listing.start];
  // Listing every body would cost too much, so lasting ones wait until they may be among the hottest.
  const bool is_hot = body->listing.samples >= 5 && body->listing.samples >= samples_ / 50;
  if (body->is_transient || is_hot) list(*body);
}

// Null, and counted by name, for an address in no known body.
InstructionRecorder::Body* InstructionRecorder::body_at(uint64_t address, uint64_t time_ns) {
  const auto elsewhere = [this](const std::string& name, FrameKind kind) {
    ++samples_elsewhere_[{name, kind}];
    return nullptr;
  };
  if (static_cast<int64_t>(address) < 0) return elsewhere("[kernel]", FrameKind::Kernel);

  const auto after = current_.upper_bound(address);
  Body* body = after == current_.begin() ? nullptr : std::prev(after)->second;
  if (!body || address - body->listing.start >= body->listing.size) {
    const ResolvedCode resolved = channel_.target().symbolizer().code_at({address});
    if (address - resolved.start < resolved.size && bodies_.size() < max_bodies) return add_body(resolved);
    const bool is_stub = resolved.frame.kind == FrameKind::Stub;
    return elsewhere(is_stub ? "[stub]" : "[unknown]", is_stub ? FrameKind::Stub : FrameKind::Marker);
  }
  if (!body->is_transient || time_ns <= body->checked_ns) return body;
  body->checked_ns = transient_seen_ns_ = monotonic_ns();
  if (!is_replaced(*body, address)) return body;
  body->listing.is_gone = true;
  current_.erase(body->listing.start);
  // Either code may have been running, and a wrong instruction is worse than none.
  return elsewhere("[replaced code]", FrameKind::Dynamic);
}

InstructionRecorder::Body* InstructionRecorder::add_body(const ResolvedCode& resolved) {
  Body& body = bodies_.emplace_back();
  body.listing = {.frame = {resolved.frame.name, resolved.frame.kind, resolved.frame.module},
                  .start = resolved.start,
                  .size = resolved.size};
  body.is_transient = resolved.transient;
  body.checked_ns = monotonic_ns();
  if (body.is_transient) transient_seen_ns_ = body.checked_ns;
  current_.erase(current_.lower_bound(resolved.start), current_.lower_bound(resolved.start + resolved.size));
  current_[resolved.start] = &body;

  if (!(options_.method ? options_.method->matches(resolved.frame.name) : resolved.generated)) return &body;
  if (resolved.size > max_body_bytes || copied_bytes_ > max_copied_bytes) {
    channel_.note(fmt::format("some code was not copied: the limits are {} MB a method and {} MB in all",
                              max_body_bytes >> 20, max_copied_bytes >> 20));
    return &body;
  }
  body.code = channel_.target().process().read_bytes(resolved.start, resolved.size);
  body.listing.tier = channel_.target().symbolizer().tier_of(resolved.start).value_or("");
  copied_bytes_ += body.code.size();
  return &body;
}

// Code that was only freed has not been replaced: nothing else can have run at its address.
bool InstructionRecorder::is_replaced(const Body& body, uint64_t address) {
  const ResolvedCode now = channel_.target().symbolizer().code_at({address});
  if (!now.named) return false;
  if (now.start != body.listing.start || now.frame.name != body.listing.frame.name) return true;
  const auto code = channel_.target().process().read_bytes(now.start, body.code.size());
  return !code.empty() && code != body.code;
}

void InstructionRecorder::list(Body& body) {
  if (body.listing.instructions.empty()) {
    body.listing.instructions =
        disassembler_.list(body.code, body.listing.start, !channel_.target().process().memory_is_gone());
  }
}

// The sooner a sample in collectible code is looked at, the less can have happened to that code.
uint64_t InstructionRecorder::on_wake_up(uint64_t now_ns) {
  return now_ns < transient_seen_ns_ + ns_per_second ? now_ns + 2 * ns_per_ms : never;
}

Listing InstructionRecorder::finished_listing(Body& body) {
  list(body);
  Listing& listing = body.listing;
  if (body.is_transient && !channel_.target().process().memory_is_gone()) {
    listing.is_gone |=
        !channel_.target().symbolizer().code_at({listing.start}).named || is_replaced(body, listing.start);
  }
  for (const auto& [offset, samples] : body.samples) {
    const auto after = std::ranges::upper_bound(listing.instructions, offset, {}, &ListedInstruction::offset);
    std::prev(after)->samples += samples;
  }
  return listing;
}

void InstructionRecorder::add_to_profile(const Frame& frame, uint64_t samples,
                                         const std::vector<ListedInstruction>& instructions) {
  StackTable& table = channel_.table();
  const auto add = [&, one = clock_.sample_amount()](StackId stack, double count) {
    channel_.add({stack}, {one.value * count, count, one.variance * count});
  };
  const StackId method = table.push(empty_stack, table.intern(frame));
  if (instructions.empty()) add(method, static_cast<double>(samples));
  for (const ListedInstruction& instruction : instructions) {
    if (instruction.samples == 0) continue;
    const Frame leaf{.name = fmt::format("+{:#x} {}", instruction.offset, instruction.text)};
    add(table.push(method, table.intern(leaf)), static_cast<double>(instruction.samples));
  }
}

void InstructionRecorder::complete_interval() {
  channel_.quality().samples = samples_;
  std::vector<Listing> listings;
  std::vector<Body*> hottest;
  for (Body& body : bodies_) hottest.push_back(&body);
  std::ranges::stable_sort(hottest, std::greater(), [](const Body* body) { return body->listing.samples; });
  for (Body* body : hottest) {
    if (body->code.empty() || (options_.top != 0 && listings.size() == options_.top)) {
      add_to_profile(body->listing.frame, body->listing.samples, {});
      continue;
    }
    const Listing& listing = listings.emplace_back(finished_listing(*body));
    add_to_profile(listing.frame, listing.samples, listing.instructions);
  }
  for (const auto& [place, samples] : samples_elsewhere_)
    add_to_profile({place.first, place.second}, samples, {});
  has_listed_ = !listings.empty();
  options_.on_listings(std::move(listings));
}

std::optional<OwnCount> InstructionRecorder::own_count() {
  return clock_.time_used_by(channel_.target().process());
}

Error InstructionRecorder::why_empty() const {
  const Target& target = channel_.target();
  if (samples_ == 0) return never_ran(target.process());
  const std::string subject =
      options_.method ? "a method named " + options_.method->typed() : "generated code";
  const char* next_step =
      target.has_runtime()
          ? "`clrprobe cpu` shows the names of the code that runs; an inlined method is part of its caller"
          : "the process is not .NET: it needs /tmp/perf-PID.map or --perf-map, or name a native function";
  return Error(fmt::format("nothing was recorded: none of {} samples fell in {}", samples_, subject),
               next_step, ExitStatus::NothingRecorded);
}

Kind instructions_kind(const InstructionOptions& options) {
  return {.channel = CHANNEL_CPU,
          .profile = ProfileKind::Cpu,
          .programs = {InstructionRecorder::program},
          .needs_runtime = false,
          .make_recorder = recorder_maker<InstructionRecorder>(options)};
}

}  // namespace clrprobe
