#pragma once

#include <vector>

#include "heap/heap_graph.h"

namespace clrprobe {

// How the roots hold the nodes that they reach.
struct Holding {
  // By node: the last step of a shortest path. A root has no_node, as has what is not reached.
  std::vector<NodeId> nearest_holder;
  std::vector<uint16_t> slot;
  // The nodes that are reached, each after its dominator: the nearest node that lies on every path to it. The
  // first entry stands for all roots together, and is no node.
  std::vector<NodeId> order;
  std::vector<uint32_t> dominator;  // By place in `order`, and such a place itself.
  uint64_t references = 0;          // These two: from what is reached.
  uint64_t broken_references = 0;
  uint64_t guessed_bytes = 0;  // Of what only roots of that rank reach.
};

// Frees the graph's edges on the way.
Holding find_dominators(HeapGraph& graph);

}  // namespace clrprobe
