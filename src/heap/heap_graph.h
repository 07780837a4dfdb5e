#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/frame.h"
#include "heap/census.h"

namespace clrprobe {

using NodeId = uint32_t;
inline constexpr NodeId no_node = UINT32_MAX;

// An object that roots of an earlier rank reach is theirs alone: a stale slot of a stack hides no static.
enum class RootRank : uint8_t { Static, Handle, FinalizerQueue, Stack, Guess, Runtime, Count };

struct Root {
  Frame frame;
  RootRank rank = RootRank::Static;
  bool is_event = false;
};

// The objects are the first nodes, and a node for each root follows.
struct HeapGraph {
  // An edge of a dependent handle, which is no field.
  static constexpr uint16_t dependent_slot = 0;

  NodeId object_count() const { return static_cast<NodeId>(types.size()); }
  NodeId node_count() const { return static_cast<NodeId>(first_edge.size() - 1); }

  std::vector<TypeIndex> types;
  std::vector<uint32_t> sizes;  // With large_sizes, for those of 4 GB and more.
  std::vector<std::pair<NodeId, uint64_t>> large_sizes;
  std::vector<Root> roots;
  std::vector<uint32_t> first_edge;  // One more than the nodes.
  std::vector<NodeId> edges;         // no_node where a reference leads to no object.
  std::vector<uint16_t> slots;       // For each edge, the word of its object that holds it.
};

}  // namespace clrprobe
