#pragma once

#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/frame.h"

namespace clrprobe {

using FrameId = uint32_t;
using StackId = uint32_t;
using ThreadId = uint32_t;

// The stack with no frames, which is the parent of every root.
inline constexpr StackId empty_stack = 0;

enum class Heap : uint8_t { Normal, Large, Pinned };

struct Thread {
  uint32_t tid = 0;  // 0: unknown.
  std::string name;

  bool operator==(const Thread&) const = default;
};

struct SampleKey {
  StackId stack = empty_stack;
  ThreadId thread = 0;  // 0 is the unknown thread.
  Heap heap = Heap::Normal;

  bool operator==(const SampleKey&) const = default;
};

struct SampleKeyHash {
  size_t operator()(const SampleKey& key) const {
    return (uint64_t{key.stack} << 24) ^ (uint64_t{key.thread} << 2) ^ static_cast<uint64_t>(key.heap);
  }
};

struct Amount {
  double value = 0;     // In the unit of the profile's kind.
  double count = 0;     // Objects, throws, waits or samples.
  double variance = 0;  // Of value, from sampling; 0 where value is exact.

  Amount& operator+=(const Amount& other) {
    value += other.value;
    count += other.count;
    variance += other.variance;
    return *this;
  }
  // Half the width of the 95% confidence interval of value.
  double margin() const { return 1.96 * std::sqrt(variance); }
};

// The unit of Amount::value: bytes for Alloc; nanoseconds for Locks, OffCpu and Cpu; else a count.
enum class ProfileKind : uint8_t { Alloc, Exceptions, Locks, Cpu, OffCpu, Calls, Events };

// How complete a recording is. Every report states it.
struct Quality {
  uint64_t samples = 0;
  uint64_t lost_samples = 0;
  uint64_t cut_stacks = 0;     // Deeper than the limit; their root is "[cut]".
  uint64_t broken_stacks = 0;  // Not unwound to the thread's root; their root is "[incomplete]".
  uint64_t frames = 0;         // Frames of managed or generated code, over all samples.
  uint64_t unnamed_frames = 0;
};

inline constexpr int max_decimals = 30;

struct ProfileInfo {
  ProfileKind kind = ProfileKind::Alloc;
  uint32_t pid = 0;
  std::string command;
  std::string runtime;  // ".NET 8.0.15, server GC"
  std::string route;    // How the samples were taken.
  uint64_t start_unix_ns = 0;
  uint64_t duration_ns = 0;
  std::string sample_type;  // Only in another tool's file: its own name for the value, "inuse_space".
  bool frame_kinds_guessed =
      false;         // From names alone: good for colours, too weak to pick a sample's method.
  int decimals = 0;  // How many digits after the point the values of a folded file have.
  Quality quality;
  std::vector<std::string> notes;  // Caveats that belong in the report.
};

// Interned frames, stacks as parent-linked nodes, and an amount per stack, thread and heap.
class Profile {
 public:
  Profile();

  FrameId intern(const Frame& frame);
  ThreadId intern(const Thread& thread);
  // The stack made of `caller` with one more frame at its leaf. A caller's id is below its callees'.
  StackId push(StackId caller, FrameId frame);
  // Pushes every stack of another profile, and gives their ids here, indexed by their ids there.
  std::vector<StackId> copy_stacks(const Profile& other,
                                   const std::function<FrameId(const Frame&)>& intern_frame);
  void add(const SampleKey& key, const Amount& amount) { samples_[key] += amount; }

  const Frame& frame(FrameId id) const { return frames_[id]; }
  const Thread& thread(ThreadId id) const { return threads_[id]; }
  FrameId leaf(StackId stack) const { return nodes_[stack].frame; }
  StackId caller(StackId stack) const { return nodes_[stack].caller; }
  std::vector<FrameId> frames_from_root(StackId stack) const;
  size_t frame_count() const { return frames_.size(); }
  size_t stack_count() const { return nodes_.size(); }
  size_t thread_count() const { return threads_.size(); }

  using Samples = std::unordered_map<SampleKey, Amount, SampleKeyHash>;
  const Samples& samples() const { return samples_; }
  Samples& samples() { return samples_; }
  // By stack, thread and heap, so that the same profile always gives the same file.
  std::vector<const Samples::value_type*> ordered_samples() const;
  Amount total() const;

  ProfileInfo info;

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
  // Nodes run into millions: a deque grows without copying, and their index is an open hash table of ids.
  std::deque<Node> nodes_;
  std::vector<StackId> node_slots_;
  Samples samples_;
};

// Printable, with the line if there is one: "Shop.Cart.Add (Cart.cs:12)", "Shop.Cart.Add (IL_001a)".
std::string frame_label(const Frame& frame);

// Printable: "4312 .NET TP Worker".
std::string thread_label(const Thread& thread);

}  // namespace clrprobe
