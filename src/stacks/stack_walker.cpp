#include "stacks/stack_walker.h"

#include <algorithm>

#include "arch/unwinding.h"
#include "base/bytes.h"
#include "symbols/walk_rule.h"

namespace clrprobe {
namespace {

std::optional<uint64_t> stack_word(std::span<const StackPageRecord> pages, uint64_t address) {
  const auto page =
      std::ranges::find(pages, address / STACK_PAGE_BYTES * STACK_PAGE_BYTES, &StackPageRecord::address);
  if (page == pages.end()) return std::nullopt;
  return load<uint64_t>(page->bytes, address % STACK_PAGE_BYTES);
}

bool move_to_caller(Rule rule, std::span<const StackPageRecord> pages, WalkPosition& position) {
  const UnwindStep step = unwind_step(rule, &position);
  auto frame = step.return_address_at ? stack_word(pages, step.return_address_at)
                                      : std::optional<uint64_t>(position.link);
  const auto frame_pointer = step.frame_pointer_at ? stack_word(pages, step.frame_pointer_at)
                                                   : std::optional<uint64_t>(position.frame_pointer);
  if (!frame || !frame_pointer || *frame == 0) return false;
  *frame &= return_address_mask();
  if (rule.kind == RULE_SIGNAL_FRAME) {
    position = {
        *frame | FRAME_INTERRUPTED,
        stack_word(pages, position.stack_pointer + SIGNAL_STACK_POINTER_AT).value_or(0), *frame_pointer,
        HAS_LINK_REGISTER ? stack_word(pages, position.stack_pointer + SIGNAL_LINK_AT).value_or(0) : 0};
    return true;
  }
  if (!leads_up(step, position.stack_pointer)) return false;
  position = {*frame, step.stack_pointer, *frame_pointer};
  if (rule.kind == RULE_FAULT_FRAME) position.frame |= FRAME_INTERRUPTED;
  return true;
}

}  // namespace

void WalkTables::keep(const StackPageRecord& page) {
  // Pages whose sample was lost are still here, before those of the next.
  auto& pages = pages_by_workspace[page.workspace];
  if (pages.size() == 2 * MAX_STACK_PAGES) pages.erase(pages.begin(), pages.begin() + MAX_STACK_PAGES);
  pages.push_back(page);
}

WalkEnd StackWalker::finish(const SampleRecord& sample, std::vector<uint64_t>& frames) {
  const std::vector<StackPageRecord> kept = std::move(tables_.pages_by_workspace[sample.workspace]);
  return walk(sample, std::span(kept).last(std::min<size_t>(sample.page_count, kept.size())), frames);
}

WalkEnd StackWalker::walk(const SampleRecord& sample, std::span<const StackPageRecord> pages,
                          std::vector<uint64_t>& frames) {
  positions_.clear();
  for (WalkPosition position = sample.position;; frames.push_back(position.frame)) {
    positions_.push_back(position);
    const auto rule = learn(sample, frames, sample.stack_top - position.stack_pointer);
    if (!rule) return WALK_BROKEN;
    if (rule->kind == RULE_ROOT) return WALK_AT_ROOT;
    if (frames.size() >= MAX_FRAMES) return WALK_TOO_DEEP;
    if (!move_to_caller(*rule, pages, position)) return WALK_BROKEN;
  }
}

WalkEnd StackWalker::walk_in(const SampleRecord& sample, std::vector<uint64_t>& frames) {
  std::vector<StackPageRecord> pages;
  StackPageRecord page{.address = first_stack_page(&sample.position)};
  for (int i = 0; i < MAX_STACK_PAGES && page.address <= sample.stack_top;
       ++i, page.address += STACK_PAGE_BYTES) {
    if (memory_.read_some(page.address, page.bytes) == STACK_PAGE_BYTES) pages.push_back(page);
  }
  frames = {sample.position.frame};
  return walk(sample, pages, frames);
}

std::optional<Rule> StackWalker::learn(const SampleRecord& sample, std::span<uint64_t> frames,
                                       uint64_t bytes_to_top) {
  uint64_t& frame = frames.back();
  // No code lies so high.
  if (witness_of(frame) != 0) frame = FRAME_INTERRUPTED;
  const RuleEntry* known = tables_.rules.find(target_id_, frame);
  if (known && known->witness == 0) return known->rule;
  if (symbolizer_.can_be_freed(code_address_of(frame)) || sighting_just_before(sample, frame))
    return learn_freeable(sample, frames, bytes_to_top);
  if (known) {
    reuse_.note_replacement();
    forget(frame);
    frame = with_witness(frame, CodeWitnesses::nobody);
    return std::nullopt;
  }
  const auto rule = find_rule(frames, bytes_to_top);
  // Collectible code may have been put there meanwhile.
  if (symbolizer_.can_be_freed(code_address_of(frame))) return learn_freeable(sample, frames, bytes_to_top);
  if (rule) tables_.rules.add({frame, target_id_, 0, *rule});
  return rule;
}

// What is there now gets its rule whatever ran there before, since BPF will check it for each later sample.
std::optional<Rule> StackWalker::learn_freeable(const SampleRecord& sample, std::span<uint64_t> frames,
                                                uint64_t bytes_to_top) {
  const uint64_t frame = frames.back();
  const RuleEntry* known = tables_.rules.find(target_id_, frame);
  const CodeWitnesses::Record* record = known ? tables_.witnesses.find(known->witness) : nullptr;
  if (record && !holds(record->evidence, memory_)) {
    reuse_.note_replacement();
    record = nullptr;
  }
  const Sighting* sighting = sighting_just_before(sample, frame);
  const bool was_method = sighting && sighting->body.method != 0 && !sighting->body.may_be_freed_code;
  std::optional<Rule> rule;
  if (record && tables_.witnesses.is_posted(record->id) &&
      record->code.contains(with_witness(frame, record->id))) {
    rule = known->rule;
  } else if (!sighting && is_hopeless(sample)) {
    record = nullptr;
  } else {
    const ResolvedCode code = symbolizer_.code_at(code_address_of(frame));
    rule = find_rule(frames, bytes_to_top);
    // If it was replaced just now, the name, the rule and the evidence may not belong together.
    const ResolvedCode again = symbolizer_.code_at(code_address_of(frame));
    const bool is_whole =
        !code.evidence.empty() && again.evidence == code.evidence && again.frame == code.frame;
    const bool is_doubtful = code.may_be_freed_code && (was_method || !was_stub_at(sample, frame, code));
    record = is_whole && !is_doubtful ? &admit(frame, code) : nullptr;
    if (record && rule) tables_.rules.add({frame, target_id_, record->id, *rule});
  }
  const ResolvedCode* code = record ? &record->code.at(with_witness(frame, record->id)) : nullptr;
  const bool is_named = code && ((sighting && sighting->body.evidence == record->evidence) ||
                                 was_there_at(sample, *code, record->first_seen_ns));
  if (!is_named) {
    // The body is gone by now, and the way to its caller with it, but an earlier sample tells whose it was.
    frames.back() = with_witness(frame, was_method ? admit(frame, sighting->body).id : CodeWitnesses::nobody);
    return std::nullopt;
  }
  frames.back() = with_witness(frame, record->id);
  if (code->generated && sample.walk_end != WALK_LEFT_TO_READER)
    note_sighting(sample, *code, record->evidence);
  return rule;
}

const CodeWitnesses::Record& StackWalker::admit(uint64_t frame, const ResolvedCode& code) {
  const uint32_t round = tables_.witnesses.round();
  const CodeWitnesses::Record& record = tables_.witnesses.admit(target_id_, frame, code);
  if (tables_.witnesses.round() != round) tables_.rules.remove_witnessed();
  return record;
}

void StackWalker::note_sighting(const SampleRecord& sample, const ResolvedCode& code,
                                const Evidence& evidence) {
  constexpr size_t max_sightings = 256;
  if (sightings_.size() == max_sightings) sightings_.clear();
  ResolvedCode& body = (sightings_[code.start] = {code, Moment::of(sample)}).body;
  body.frame = {.name = code.frame.name, .kind = code.frame.kind, .module = code.frame.module};
  body.funclet = false;
  body.evidence = evidence;
}

// One since which the code cannot have been freed, however late this sample is read.
const StackWalker::Sighting* StackWalker::sighting_just_before(const SampleRecord& sample,
                                                               uint64_t frame) const {
  const uint64_t address = code_address_of(frame).inside_instruction();
  const auto found = sightings_.lower_bound(address);
  if (found == sightings_.end() || address - found->first >= found->second.body.size ||
      sample.collections == 0)
    return nullptr;
  return reuse_.rules_out_collection(found->second.moment, {sample.time_ns, sample.collections})
             ? &found->second
             : nullptr;
}

// Under churn, a reader that studies code for samples too old to be named never catches up. Some it still
// must, or code that lasts would not be learnt.
bool StackWalker::is_hopeless(const SampleRecord& sample) {
  constexpr uint32_t studied_one_in = 16;
  return sample.walk_end != WALK_LEFT_TO_READER && !reuse_.is_calm_since(sample.time_ns) &&
         !reuse_.rules_out_collection(Moment::of(sample), reuse_.now()) &&
         ++late_samples_ % studied_one_in != 0;
}

// Hardly any stub makes a call, so a return address in one is believed only if nothing can have been freed.
bool StackWalker::was_stub_at(const SampleRecord& sample, uint64_t frame, const ResolvedCode& code) const {
  if (code_address_of(frame).is_return_address && sample.walk_end != WALK_LEFT_TO_READER)
    return reuse_.now().collections == sample.collections;
  return was_there_at(sample, code, UINT64_MAX);
}

bool StackWalker::was_there_at(const SampleRecord& sample, const ResolvedCode& code,
                               uint64_t first_seen_ns) const {
  // The stack of a sleeping thread keeps its code alive.
  if (sample.walk_end == WALK_LEFT_TO_READER) return true;
  const bool is_calm = reuse_.is_calm_since(sample.time_ns);
  // A library can go at any moment.
  if (!code.generated) return is_calm;
  // From .NET 11 IL stubs lie among the dynamic methods, and come with each newly compiled async method. They
  // stay for good, and can have a forerunner only where dynamic methods come and go.
  if (is_calm && code.frame.kind == FrameKind::Stub && code.method != 0) return true;
  if (is_calm && code.frame.kind == FrameKind::Dynamic &&
      reuse_.rules_out_freed_dynamic_method(sample.finalizer_work))
    return true;
  const Moment now = reuse_.now();
  return (code.may_be_freed_code ? reuse_.rules_out_unloading(Moment::of(sample), now)
                                 : reuse_.rules_out_collection(Moment::of(sample), now)) ||
         (is_calm &&
          (first_seen_ns < sample.time_ns || reuse_.is_older_than_samples(code) || !now.collections));
}

std::optional<Rule> StackWalker::find_rule(std::span<const uint64_t> frames, uint64_t bytes_to_top) {
  auto found = symbolizer_.rule_at(code_address_of(frames.back()));
  if (!found) found = guess(frames, bytes_to_top);
  if (!found || found->saved_frame_pointer < 0 || found->saved_return_address < arch::pushed_by_call)
    return std::nullopt;
  const bool has_anchor = async_ && async_->anchor_at(code_address_of(frames.back()).inside_instruction());
  return walk_rule_of(*found, has_anchor);
}

// For code without unwind information.
std::optional<UnwindRule> StackWalker::guess(std::span<const uint64_t> frames, uint64_t bytes_to_top) {
  const ResolvedCode code = symbolizer_.code_at(code_address_of(frames.back()));
  if (code.frame.kind == FrameKind::Marker) return std::nullopt;
  // musl is built without it. Its thread start is known by calling into another module from the very
  // top of a stack, where only thread-local storage or the program's arguments lie above.
  constexpr uint64_t top_zone_bytes = 8192;
  if (code.frame.kind == FrameKind::Native && !code.generated && frames.size() > 1 &&
      bytes_to_top < top_zone_bytes &&
      symbolizer_.code_at(code_address_of(frames[frames.size() - 2])).frame.module != code.frame.module) {
    return UnwindRule{.kind = UnwindRule::Kind::Root};
  }
  const CodeAddress at = code_address_of(frames.back());
  if (const auto rule = rule_by_return_path(memory_, at.address, at.is_return_address)) return rule;
  return frame_pointer_rule;
}

}  // namespace clrprobe
