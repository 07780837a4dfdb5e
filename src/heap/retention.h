#pragma once

#include <span>
#include <vector>

#include "heap/dominators.h"
#include "heap/heap_names.h"
#include "profile/profile.h"

namespace clrprobe {

// Adds each reachable object to the profile once, under the path that retains it, with its type as the leaf.
// Gives, for each watched node, its path without the type; nothing for one that is not reachable.
std::vector<std::optional<StackId>> add_retention_tree(const HeapGraph& graph, const Holding& holding,
                                                       HeapNames& names, std::span<const NodeId> watched,
                                                       Profile& profile);

}  // namespace clrprobe
