#include "stacks/stack_namer.h"

#include <algorithm>

namespace clrprobe {
namespace {

constexpr size_t max_known_stacks = 100'000;
// About 100 MB. Past it a new stack keeps only its leaf, and counts as cut.
constexpr size_t max_stack_nodes = 4'000'000;

uint64_t hash_of(const Sample& sample, StackView view, bool is_logical) {
  const std::string_view bytes(reinterpret_cast<const char*>(sample.frames.data()),
                               sample.frames.size_bytes());
  uint64_t hash = std::hash<std::string_view>()(bytes) + uint64_t{sample.walk_end} * 8 +
                  static_cast<uint64_t>(view) * 2 + is_logical;
  if (const Chain* chain = sample.chain) {
    for (const uint64_t part : {chain->hash, chain->passed_frame, 0ULL + chain->frame_index})
      hash = hash_with_frame(hash, part);
  }
  return hash;
}

// A catch, filter or finally block runs on top of the frames that threw. To a programmer they are gone, and
// the block is part of its method.
void drop_frames_under_handlers(std::vector<CachedCode>& frames) {
  for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
    while (frame->funclet && frame->method != 0) {
      const auto parent = std::ranges::find(frame + 1, frames.end(), frame->method, &CachedCode::method);
      if (parent == frames.end()) break;
      frame->funclet = parent->funclet;
      frames.erase(frame + 1, parent + 1);
    }
  }
}

// `frames` runs from the leaf up.
void apply_view(std::vector<CachedCode>& frames, StackView view, bool reaches_root) {
  const auto managed = [](const CachedCode& code) { return is_managed(code.kind); };
  if (view == StackView::Everything) return;
  if (std::ranges::none_of(frames, managed)) {
    if (view == StackView::Cause)
      std::erase_if(frames, [](const CachedCode& code) { return code.kind != FrameKind::Marker; });
    return;
  }
  drop_frames_under_handlers(frames);
  const auto is_program = [&](const CachedCode& code) { return managed(code) && !code.is_helper; };
  if (const auto root = std::find_if(frames.rbegin(), frames.rend(), is_program);
      reaches_root && root != frames.rend())
    frames.erase(root.base(), frames.end());
  if (view == StackView::Time) return;
  std::erase_if(frames, [](const CachedCode& code) { return code.kind == FrameKind::Runtime; });
  if (view == StackView::Cause) {
    // Code without a name may be the cause, so its caller must not get the blame.
    const auto cause = std::ranges::find_if(
        frames, [&](const CachedCode& code) { return is_program(code) || code.kind == FrameKind::Marker; });
    frames.erase(frames.begin(), cause);
  }
}

}  // namespace

void StackNamer::merge_unnamed_runtime_frames(std::vector<CachedCode>& frames) {
  const auto is_merged = [](const CachedCode& code) {
    return code.kind == FrameKind::Runtime && !code.named;
  };
  for (CachedCode& code : frames) {
    if (!is_merged(code)) continue;
    const std::string module = table_.frame(code.frame).module;
    code.frame = table_.intern(Frame{.name = '[' + module + ']', .kind = code.kind, .module = module});
  }
  const auto repeats = std::unique(
      frames.begin(), frames.end(),
      [&](const CachedCode& a, const CachedCode& b) { return is_merged(a) && a.frame == b.frame; });
  frames.erase(repeats, frames.end());
}

StackNamer::NamedStack StackNamer::name(const Sample& sample, StackView view, LogicalStacks* logical) {
  NamedStack named;
  std::vector<CachedCode> frames;
  for (const uint64_t& address : sample.frames) {
    CachedCode code = code_.at(address, sample.time_ns);
    code.depth = &address - sample.frames.data();
    if (code.transient) named.transient.emplace_back(address, code.frame);
    named.generated_frames += code.generated;
    named.unnamed_frames += code.generated && !code.named;
    // A method calls its own finally block; that is one frame to a programmer.
    if (frames.empty() || !frames.back().funclet || frames.back().method != code.method) {
      frames.push_back(code);
    } else {
      frames.back().funclet = code.funclet;
    }
  }
  apply_view(frames, view, sample.walk_end == WALK_AT_ROOT);
  if (view == StackView::Time) merge_unnamed_runtime_frames(frames);

  const bool is_full = table_.stack_count() >= max_stack_nodes;
  if (is_full) frames.resize(std::min<size_t>(frames.size(), 1));
  named.is_cut = is_full || sample.walk_end == WALK_TOO_DEEP;
  const char* marker = named.is_cut                      ? "[cut]"
                       : sample.walk_end != WALK_AT_ROOT ? "[incomplete]"
                       : frames.empty()                  ? "[runtime]"
                                                         : nullptr;
  BothViews views;
  if (logical && !is_full) {
    views = logical->weave(sample, frames);
  } else {
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) views.frames.push_back(frame->frame);
  }

  named.is_final = views.is_final;
  // A logical stack with a root of its own does not need the rest of the thread's.
  const bool has_own_root =
      !views.frames.empty() && table_.frame(views.frames.front()).only_in == Stacks::Logical;
  if (marker)
    named.stack = table_.push(
        empty_stack,
        table_.intern(Frame{.name = marker,
                            .kind = FrameKind::Marker,
                            .only_in = has_own_root ? std::optional(Stacks::Physical) : std::nullopt}));
  for (const FrameId frame : views.frames) named.stack = table_.push(named.stack, frame);
  return named;
}

bool StackNamer::still_holds(const NamedStack& named, uint64_t time_ns) {
  return std::ranges::all_of(named.transient, [&](const auto& entry) {
    return code_.at(entry.first, time_ns).frame == entry.second;
  });
}

StackId StackNamer::stack_of(const Sample& sample, StackView view, Quality& quality, LogicalStacks* logical) {
  if (known_.size() == max_known_stacks) known_.clear();
  const auto [entry, is_new] = known_.try_emplace(hash_of(sample, view, logical));
  NamedStack& named = entry->second;
  if (is_new || !named.is_final || !still_holds(named, sample.time_ns)) named = name(sample, view, logical);

  ++quality.samples;

  quality.cut_stacks += named.is_cut;
  quality.broken_stacks += sample.walk_end == WALK_BROKEN;
  quality.frames += named.generated_frames;
  quality.unnamed_frames += named.unnamed_frames;
  return named.stack;
}

}  // namespace clrprobe
