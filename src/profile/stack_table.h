#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>
#include "base/frame.h"

namespace clrprobe {

using FrameId = uint32_t;
using StackId = uint32_t;
using ThreadId = uint32_t;
using LabelsId = uint32_t;

// The stack with no frames, which is the parent of every root.
inline constexpr StackId empty_stack = 0;

enum class Heap : uint8_t { Normal, Large, Pinned };

struct Thread {
  uint32_t tid = 0;  // 0: unknown.
  std::string name;

  bool operator==(const Thread&) const = default;
};

// What else is known of a sample, such as its process, by name.
using Labels = std::map<std::string, std::string, std::less<>>;

inline constexpr const char* pid_label = "pid";
inline constexpr const char* program_label = "program";

struct SampleKey {
  StackId stack = empty_stack;
  ThreadId thread = 0;  // 0 is the unknown thread.
  Heap heap = Heap::Normal;
  LabelsId labels = 0;  // 0: none.

  bool operator==(const SampleKey&) const = default;
};

struct SampleKeyHash {
  size_t operator()(const SampleKey& key) const {
    return (uint64_t{key.stack} << 24) ^ (uint64_t{key.thread} << 2) ^ static_cast<uint64_t>(key.heap) ^
           (uint64_t{key.labels} << 48);
  }
};

// What the ids of samples stand for: interned frames, threads and labels, and stacks as parent-linked nodes.
class StackTable {
 public:
  StackTable();

  FrameId intern(const Frame& frame);
  ThreadId intern(const Thread& thread);
  LabelsId intern(const Labels& labels);
  std::optional<ThreadId> find(const Thread& thread) const;
  // The stack made of `caller` with one more frame at its leaf. A caller's id is below its callees'.
  StackId push(StackId caller, FrameId frame);
  StackId push_marker(StackId caller, std::string name) {
    return push(caller, intern(Frame{std::move(name), FrameKind::Marker}));
  }
  // Pushes every stack of another table, and gives their ids here, indexed by their ids there.
  std::vector<StackId> copy_stacks(const StackTable& other,
                                   const std::function<FrameId(const Frame&)>& intern_frame);

  void mark_own(FrameId id, bool is_own) { frames_[id].marked_own = is_own; }

  const Frame& frame(FrameId id) const { return frames_[id]; }
  const Thread& thread(ThreadId id) const { return threads_[id]; }
  const Labels& labels(LabelsId id) const { return labels_[id]; }
  FrameId leaf(StackId stack) const { return nodes_[stack].frame; }
  StackId caller(StackId stack) const { return nodes_[stack].caller; }
  std::vector<FrameId> frames_from_root(StackId stack) const;
  std::vector<std::string> names_from_leaf(StackId stack) const;

  size_t frame_count() const { return frames_.size(); }
  size_t stack_count() const { return nodes_.size(); }
  size_t thread_count() const { return threads_.size(); }
  size_t labels_count() const { return labels_.size(); }

 private:
  struct Node {
    StackId caller;
    FrameId frame;
  };

  StackId& slot_of(StackId caller, FrameId frame);

  std::vector<Frame> frames_;
  std::unordered_multimap<size_t, FrameId> frames_by_hash_;
  std::vector<Thread> threads_;
  std::unordered_multimap<size_t, ThreadId> threads_by_hash_;
  std::vector<Labels> labels_;
  std::unordered_multimap<size_t, LabelsId> labels_by_hash_;
  // Nodes run into millions: a deque grows without copying, and their index is an open hash table of ids.
  std::deque<Node> nodes_;
  std::vector<StackId> node_slots_;
};

// Gives keys of one table their meaning in another, which gains only what those keys need.
class KeyCopier {
 public:
  KeyCopier(const StackTable& from, StackTable& to);

  SampleKey operator()(const SampleKey& key);

 private:
  const StackTable& from_;
  StackTable& to_;
  std::vector<FrameId> frames_;  // One more than the id there; 0 until it is copied.
  std::vector<StackId> stacks_;
};

}  // namespace clrprobe
