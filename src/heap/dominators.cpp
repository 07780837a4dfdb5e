#include "heap/dominators.h"

#include <algorithm>
#include <numeric>

namespace clrprobe {
namespace {

constexpr uint8_t unreached = UINT8_MAX;

template <typename T>
void release(std::vector<T>& items) {
  items = std::vector<T>();
}

// Gives each node the rank of the first roots that reach it.
std::vector<uint8_t> find_shortest_paths(const HeapGraph& graph, Holding& holding) {
  std::vector<uint8_t> ranks(graph.node_count(), unreached);
  holding.nearest_holder.assign(graph.node_count(), no_node);
  holding.slot.resize(graph.node_count());
  std::vector<NodeId> queue;
  queue.reserve(graph.node_count());
  size_t next = 0;
  for (uint8_t rank = 0; rank < static_cast<uint8_t>(RootRank::Count); ++rank) {
    for (NodeId root = graph.object_count(); root < graph.node_count(); ++root) {
      if (graph.roots[root - graph.object_count()].rank != static_cast<RootRank>(rank)) continue;
      ranks[root] = rank;
      queue.push_back(root);
    }
    for (; next < queue.size(); ++next) {
      const NodeId holder = queue[next];
      for (uint32_t edge = graph.first_edge[holder]; edge < graph.first_edge[holder + 1]; ++edge) {
        const NodeId held = graph.edges[edge];
        ++holding.references;
        holding.broken_references += held == no_node;
        if (held == no_node || ranks[held] != unreached) continue;
        ranks[held] = rank;
        if (static_cast<RootRank>(rank) == RootRank::Guess) holding.guessed_bytes += graph.sizes[held];
        holding.nearest_holder[held] = holder;
        holding.slot[held] = graph.slots[edge];
        queue.push_back(held);
      }
    }
  }
  return ranks;
}

// A depth-first search. Nodes go by their places in its order from here on.
struct SearchTree {
  std::vector<uint32_t> parent;
  std::vector<std::pair<uint32_t, uint32_t>> other_edges;  // To and from.
};

SearchTree search(const HeapGraph& graph, const std::vector<uint8_t>& ranks, std::vector<NodeId>& order) {
  SearchTree tree;
  std::vector<uint32_t> places(graph.node_count());
  std::vector<uint32_t> next_edges;  // Of the nodes on the way down.
  order.reserve(graph.node_count() + 1);
  tree.parent.reserve(graph.node_count() + 1);
  tree.other_edges.reserve(graph.edges.size());
  next_edges.reserve(graph.node_count());
  order.push_back(no_node);
  tree.parent.push_back(0);
  uint32_t place = 0;
  const auto enter = [&](NodeId node) {
    tree.parent.push_back(place);
    place = places[node] = order.size();
    order.push_back(node);
    next_edges.push_back(graph.first_edge[node]);
  };
  for (NodeId root = graph.object_count(); root < graph.node_count(); ++root) {
    for (enter(root); place != 0;) {
      const NodeId node = order[place];
      if (next_edges.back() == graph.first_edge[node + 1]) {
        next_edges.pop_back();
        place = tree.parent[place];
        continue;
      }
      const NodeId held = graph.edges[next_edges.back()++];
      if (held == no_node || ranks[held] != ranks[node]) continue;
      if (places[held] == 0) {
        enter(held);
      } else if (tree.parent[places[held]] != place) {
        tree.other_edges.emplace_back(places[held], place);
      }
    }
  }
  return tree;
}

// The first half of SEMI-NCA (Georgiadis, Tarjan and Werneck, "Finding dominators in practice").
std::vector<uint32_t> find_semidominators(SearchTree& tree) {
  std::ranges::sort(tree.other_edges);
  std::vector<uint32_t> semi = tree.parent;
  std::vector<uint32_t> ancestor = tree.parent;
  std::vector<uint32_t> least(semi.size());
  std::iota(least.begin(), least.end(), 0);
  std::vector<uint32_t> path;
  for (auto place = static_cast<uint32_t>(semi.size() - 1); place > 0; --place) {
    for (; !tree.other_edges.empty() && tree.other_edges.back().first == place; tree.other_edges.pop_back()) {
      const uint32_t from = tree.other_edges.back().second;
      for (uint32_t at = from; at > place; at = ancestor[at]) path.push_back(at);
      for (; !path.empty(); path.pop_back()) {
        const uint32_t at = path.back();
        least[at] = std::min(least[at], least[ancestor[at]]);
        if (ancestor[at] > place) ancestor[at] = ancestor[ancestor[at]];
      }
      semi[place] = std::min(semi[place], least[from]);
    }
    least[place] = semi[place];
  }
  return semi;
}

}  // namespace

Holding find_dominators(HeapGraph& graph) {
  Holding holding;
  std::vector<uint8_t> ranks = find_shortest_paths(graph, holding);
  release(graph.slots);
  SearchTree tree = search(graph, ranks, holding.order);
  release(ranks);
  release(graph.edges);
  release(graph.first_edge);
  const std::vector<uint32_t> semi = find_semidominators(tree);
  holding.dominator = std::move(tree.parent);
  // This climb is quadratic on graphs that only a forger builds. Past the limit, objects go to all roots.
  uint64_t steps_left = 256 * semi.size();
  for (size_t place = 1; place < semi.size(); ++place) {
    uint32_t& dominator = holding.dominator[place];
    for (; dominator > semi[place]; steps_left -= steps_left > 0)
      dominator = steps_left > 0 ? holding.dominator[dominator] : 0;
  }
  return holding;
}

}  // namespace clrprobe
