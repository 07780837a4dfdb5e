#include "heap/dominators.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace clrprobe {
namespace {

using Edges = std::vector<std::vector<NodeId>>;

// The last lists are those of the roots.
HeapGraph graph_of(const Edges& edges, const std::vector<RootRank>& ranks) {
  HeapGraph graph;
  graph.types.resize(edges.size() - ranks.size());
  graph.sizes.assign(graph.types.size(), 24);
  for (const RootRank rank : ranks) graph.roots.push_back({.rank = rank});
  for (const std::vector<NodeId>& held : edges) {
    graph.first_edge.push_back(graph.edges.size());
    graph.edges.insert(graph.edges.end(), held.begin(), held.end());
  }
  graph.first_edge.push_back(graph.edges.size());
  graph.slots.resize(graph.edges.size());
  return graph;
}

std::map<NodeId, NodeId> dominators_of(const Edges& edges, const std::vector<RootRank>& ranks) {
  HeapGraph graph = graph_of(edges, ranks);
  const Holding holding = find_dominators(graph);
  std::map<NodeId, NodeId> dominators;
  for (size_t place = 1; place < holding.order.size(); ++place)
    dominators[holding.order[place]] = holding.order[holding.dominator[place]];
  return dominators;
}

std::vector<bool> reached_without(const Edges& edges, NodeId first_root, NodeId removed) {
  std::vector<bool> reached(edges.size());
  std::vector<NodeId> waiting;
  for (NodeId root = first_root; root < edges.size(); ++root) waiting.push_back(root);
  while (!waiting.empty()) {
    const NodeId node = waiting.back();
    waiting.pop_back();
    if (node == removed || reached[node]) continue;
    reached[node] = true;
    waiting.insert(waiting.end(), edges[node].begin(), edges[node].end());
  }
  return reached;
}

TEST(Dominators, RetainWhatTheirRemovalWouldFree) {
  constexpr NodeId objects = 30;
  const std::vector ranks(3, RootRank::Static);
  for (uint32_t seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    Edges edges(objects + ranks.size());
    for (size_t count = objects + random() % (2 * objects); count > 0; --count)
      edges[random() % edges.size()].push_back(random() % objects);
    const auto dominators = dominators_of(edges, ranks);
    const std::vector<bool> reached = reached_without(edges, objects, no_node);
    for (NodeId removed = 0; removed < edges.size(); ++removed) {
      ASSERT_EQ(dominators.contains(removed), reached[removed]) << seed;
      const std::vector<bool> left = reached_without(edges, objects, removed);
      for (const auto& [node, dominator] : dominators) {
        NodeId above = node;
        while (above != no_node && above != removed) above = dominators.at(above);
        ASSERT_EQ(above == removed, !left[node]) << seed;
      }
    }
  }
}

TEST(Dominators, AStackDoesNotShareWhatAStaticHolds) {
  const auto dominators = dominators_of({{1}, {}, {1}, {1, 2}, {0}}, {RootRank::Stack, RootRank::Static});
  EXPECT_EQ(dominators.at(1), 0);
  EXPECT_EQ(dominators.at(2), 3);
}

TEST(Dominators, ALongListNeedsNoRecursion) {
  constexpr NodeId length = 200'000;
  Edges edges(length + 1, {0});
  for (NodeId link = 1; link + 1 < length; ++link) edges[link] = {link - 1, link + 1};
  edges[0] = {1};
  EXPECT_EQ(dominators_of(edges, {RootRank::Static}).at(length - 1), length - 2);
}

}  // namespace
}  // namespace clrprobe
