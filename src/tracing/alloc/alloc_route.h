#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/alloc/allocated_bytes.h"
#include "tracing/probe.h"

namespace clrprobe {

enum class RouteKind { Heap, Tick };

// A site, and its fetches in the order of AllocValue.
struct AllocSite {
  uint64_t address = 0;
  std::vector<Fetch> fetches;
};

// Where and how allocations can be seen in one process.
class AllocRoute {
 public:
  // Takes the first of the routes that this build offers. Throws if it offers none.
  AllocRoute(const Runtime& runtime, std::span<const RouteKind> preferences);

  RouteKind kind() const { return kind_; }
  std::string description() const;
  const GcHeap& heap() const { return heap_; }
  const std::vector<AllocSite>& sites() const { return sites_; }
  const std::optional<AllocSite>& large_object_site() const { return large_object_site_; }

 private:
  GcHeap heap_;
  RouteKind kind_ = RouteKind::Heap;
  std::vector<AllocSite> sites_;
  std::optional<AllocSite> large_object_site_;
};

}  // namespace clrprobe
