#include "record/calls/entry_finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "arch/instruction.h"
#include "base/error.h"
#include "base/text.h"

namespace clrprobe {
namespace {

constexpr size_t unsettled_per_look = 32;
constexpr size_t max_unsettled = 100'000;

// A method without a prologue can begin with a loop.
bool jumps_to_its_start(const Memory& memory, uint64_t start, uint64_t size) {
  constexpr uint64_t max_bytes = 64 << 10;
  const auto code = decode_instructions(memory.read_bytes(start, std::min(size, max_bytes)), start);
  return std::ranges::any_of(code, [&](const Instruction& instruction) {
    return instruction.operation != Operation::Call && instruction.target() == start;
  });
}

}  // namespace

std::string MethodEntry::description() const {
  return fmt::format("{} ({}{}{} bytes at {:#x})", name, tier, tier.empty() ? "" : ", ", size, start);
}

std::string describe_entries(const std::vector<MethodEntry>& entries) {
  constexpr size_t max_shown = 12;
  std::string text;
  for (size_t i = 0; i < std::min(entries.size(), max_shown); ++i)
    text += (i > 0 ? "; " : "") + entries[i].description();
  if (entries.size() > max_shown) text += fmt::format("; and {} more", entries.size() - max_shown);
  return text;
}

bool EntryFinder::Wanted::matches(uint64_t method_desc, const std::string& method_name) const {
  if (method != 0) return method == method_desc;
  return name.empty() ? pattern.matches(method_name) : name == method_name;
}

EntryFinder::EntryFinder(Target& target, const std::vector<std::string>& methods) : target_(target) {
  for (const std::string& typed : methods) {
    Wanted& wanted = wanted_.emplace_back(Wanted{MethodPattern(typed)});
    const auto address = typed.starts_with("0x") ? parse_unsigned(typed.substr(2), 16) : std::nullopt;
    if (!address) continue;
    wanted.method = target.symbolizer().code_at({*address}).method;
    if (wanted.method == 0)
      throw Error(fmt::format("no managed method has code at {}", typed), "give a name instead",
                  ExitStatus::Usage);
  }
}

std::optional<MethodEntry> EntryFinder::entry_of(const ResolvedCode& code) const {
  const auto wants = [&](const Wanted& wanted) { return wanted.matches(code.method, code.frame.name); };
  if (code.method == 0 || !code.named || std::ranges::none_of(wanted_, wants)) return std::nullopt;
  // A body for on-stack replacement takes over the frame of a call that was counted already.
  const auto rule = target_.symbolizer().rule_at({code.start});
  if (rule && *rule != UnwindRule()) return std::nullopt;
  return MethodEntry{.start = code.start,
                     .size = code.size,
                     .method = code.method,
                     .name = code.frame.name,
                     .tier = target_.symbolizer().tier_of(code.start).value_or(""),
                     .is_transient = code.transient,
                     .loops_to_start = jumps_to_its_start(target_.process(), code.start, code.size)};
}

std::vector<MethodEntry> EntryFinder::look() {
  std::vector<uint64_t> starts = target_.symbolizer().body_starts();
  std::vector<uint64_t> to_name;
  if (starts != last_starts_) {
    last_starts_ = starts;
    std::ranges::sort(starts);
    std::ranges::set_difference(starts, known_starts_, std::back_inserter(to_name));
    known_starts_ = std::move(starts);
  }
  const size_t new_count = to_name.size();
  for (; to_name.size() < new_count + unsettled_per_look && !unsettled_.empty(); unsettled_.pop_front())
    to_name.push_back(unsettled_.front());

  std::vector<MethodEntry> entries;
  for (size_t i = 0; i < to_name.size(); ++i) {
    const ResolvedCode code = target_.symbolizer().code_at({to_name[i]});
    const bool is_unsettled = code.transient && unsettled_.size() < max_unsettled &&
                              std::ranges::binary_search(known_starts_, to_name[i]);
    // A new body may have been half written, so it is the first to be looked at again.
    if (is_unsettled) unsettled_.insert(i < new_count ? unsettled_.begin() : unsettled_.end(), to_name[i]);
    if (code.start != to_name[i]) continue;
    if (auto entry = entry_of(code)) entries.push_back(*std::move(entry));
  }
  return entries;
}

std::vector<MethodEntry> EntryFinder::keep_wanted(std::vector<MethodEntry> entries) {
  std::erase_if(entries, [&](const MethodEntry& entry) {
    bool is_wanted = false;
    for (Wanted& wanted : wanted_) {
      if (!wanted.matches(entry.method, entry.name)) continue;
      is_wanted = wanted.has_code = true;
      if (!wanted.pattern.has_wildcard()) wanted.name = entry.name;
    }
    return !is_wanted;
  });
  return entries;
}

std::vector<MethodEntry> EntryFinder::find_first() {
  std::vector<MethodEntry> entries = look();
  for (Wanted& wanted : wanted_) {
    std::set<std::string> names;
    std::vector<MethodEntry> candidates;
    for (const MethodEntry& entry : entries) {
      if (wanted.matches(entry.method, entry.name) && names.insert(entry.name).second)
        candidates.push_back(entry);
    }
    if (names.size() < 2 || wanted.pattern.has_wildcard()) continue;
    if (!names.contains(wanted.pattern.typed())) {
      throw Error(
          fmt::format("{} is ambiguous: it fits {}", wanted.pattern.typed(), describe_entries(candidates)),
          "give more of the name, or the address", ExitStatus::Usage);
    }
    wanted.name = wanted.pattern.typed();
  }
  return keep_wanted(std::move(entries));
}

std::vector<MethodEntry> EntryFinder::find_new() {
  return keep_wanted(look());
}

bool EntryFinder::is_still_there(const MethodEntry& entry) const {
  if (!entry.is_transient) return true;
  const ResolvedCode code = target_.symbolizer().code_at({entry.start});
  return code.start == entry.start && code.frame.name == entry.name;
}

std::vector<std::string> EntryFinder::names_without_code() const {
  std::vector<std::string> names;
  for (const Wanted& wanted : wanted_) {
    if (!wanted.has_code) names.push_back(wanted.pattern.typed());
  }
  return names;
}

}  // namespace clrprobe
