#include "heap/graph_reader.h"

#include <map>
#include <utility>
#include "base/clock.h"
#include "heap/heap_limit.h"

namespace clrprobe {
namespace {

// Of a heap with one reference for each object; see retention.cpp.
constexpr uint64_t bytes_per_object = 32;
constexpr uint64_t bytes_per_reference = 10;
constexpr uint64_t least_copy_bytes = 16 << 20;
constexpr uint64_t recopied_bytes = 32 << 10;

uint64_t young_bytes_of(const std::vector<GcRegion>& regions) {
  uint64_t bytes = 0;
  for (const GcRegion& region : regions) bytes += region.is_young() ? region.end - region.start : 0;
  return bytes;
}

// Where slots have been written, their neighbours are likely to be next.
void mark_neighbours(std::vector<uint8_t>& cards, size_t& spare) {
  constexpr size_t reach = 16;
  const std::vector<uint8_t> written = cards;
  for (size_t card = 0; card < cards.size() && spare > 0; ++card) {
    if (written[card] == 0) continue;
    for (size_t near = card - std::min(card, reach); near < std::min(cards.size(), card + reach); ++near)
      spare -= std::exchange(cards[near], 1) == 0 && spare > 0;
  }
}

// A margin for what is allocated meanwhile. Pages that stay untouched cost nothing.
size_t with_margin(uint64_t count) {
  return count + count / 4 + (8 << 20);
}

}  // namespace

uint64_t GraphReader::bytes_needed(const HeapCensus& census) {
  return bytes_per_object * census.all.objects + bytes_per_reference * census.references + least_copy_bytes +
         LateObjects::max_bytes;
}

// A background collection hides those that come in between from the index, but not from the regions.
bool GraphReader::young_regions_have_stayed() const {
  const std::vector<GcRegion> now = gc_.regions();
  return std::ranges::all_of(regions_, [&](const GcRegion& was) {
    const auto is = std::ranges::lower_bound(now, was.start, {}, &GcRegion::start);
    return !was.is_young() ||
           (is != now.end() && is->start == was.start && is->generation == was.generation &&
            (was.generation == 0 ? is->end >= was.end : is->end == was.end));
  });
}

// A slot that is written often may point elsewhere by the time that its object is read, so those that point
// at old objects are kept too, while there is room.
void GraphReader::note_old_slots(const GcRegion& region) {
  constexpr size_t cards_at_once = 128;
  const GcTables tables = gc_.tables();
  if (region.start < tables.lowest || region.end > tables.highest) return;
  const RuntimeMemory memory{memory_};
  const uint64_t first_card = (region.start - tables.lowest) / card_bytes;
  auto cards = memory.array<uint8_t>(tables.cards + first_card, (region.end - region.start) / card_bytes + 2);
  mark_neighbours(cards, spare_cards_);
  const auto address_of = [&](size_t card) {
    return std::clamp(tables.lowest + (first_card + card) * card_bytes, region.start, region.end);
  };
  const uint64_t room = expected_.all.objects / 2 + least_copy_bytes / sizeof old_slots_[0];
  for (size_t card = 0; card < cards.size(); ++card) {
    if (cards[card] == 0) continue;
    const size_t first = card;
    while (card + 1 < std::min(cards.size(), first + cards_at_once) && cards[card + 1] != 0) ++card;
    uint64_t slot = address_of(first);
    for (const uint64_t value : memory.array<uint64_t>(slot, (address_of(card + 1) - slot) / 8)) {
      const auto [position, is_young] = positions_->place_of(value);
      const bool is_old = position != Positions::none && !is_young;
      if (value >= tables.lowest && value < tables.highest && old_slots_.size() < (is_old ? room : 4 * room))
        old_slots_.emplace_back(slot, value);
      slot += 8;
    }
  }
}

// What has been copied may point at objects that were made meanwhile, so those are fetched too, unless the
// program makes them faster than that. Returns whether there is a copy.
bool GraphReader::copy_young(CopiedMemory& copy, int rounds, uint64_t max_bytes) {
  std::map<uint64_t, uint64_t> copied_to;  // By a region's start.
  copy.reserve(2 * max_bytes);
  for (int round = 0; round < rounds && gc_.now() == moment_; ++round) {
    std::vector<GcRegion> regions = gc_.regions();
    if (young_bytes_of(regions) > max_bytes) return round > 0;
    regions_ = std::move(regions);
    // Generation 0 is last, since its contexts are still being filled.
    for (const uint8_t generation : {1, 0}) {
      for (const GcRegion& region : regions_) {
        if (region.generation != generation) continue;
        uint64_t& from = copied_to.try_emplace(region.start, region.start).first->second;
        // The last contexts may have been empty.
        if (round > 0) from -= std::min(from - region.start, recopied_bytes);
        if (from < region.end) copy.add(memory_, from, region.end - from);
        from = region.end;
      }
    }
  }
  return true;
}

// Each step reads only what the next can still follow: first the references, and then where the objects end.
bool GraphReader::read_young(const GraphSources& sources, CopiedMemory& copy, int copy_rounds) {
  reading_ = {};
  old_slots_.clear();
  late_edges_.clear();
  spare_cards_ = (2 << 20) / card_bytes;
  next_old_slot_ = 0;
  copy.clear();
  moment_ = gc_.wait_for_rest();
  regions_ = gc_.regions();
  if (gc_.now() != moment_) return false;
  positions_.emplace(regions_);
  roots_ = sources.read_roots();
  watched_ = sources.read_watched_addresses();
  for (const GcRegion& region : regions_) {
    if (!region.is_young()) note_old_slots(region);
  }
  if (!young_regions_have_stayed()) return false;
  // Copying takes a third of the time of reading the objects, and that may be all the time there is.
  const bool is_copied =
      moment_.index > 0 &&
      copy_young(copy, copy_rounds, least_copy_bytes + bytes_per_object / 2 * expected_.all.objects);
  if (!is_copied) regions_ = gc_.regions();
  if (gc_.now() != moment_) return false;
  // A copy can wait, and the sooner old objects are read, the fewer of their references have changed.
  const auto later = std::stable_partition(regions_.begin(), regions_.end(), [&](const GcRegion& region) {
    return region.is_young() != is_copied;
  });
  copied_regions_.assign(is_copied ? later : regions_.end(), regions_.end());
  positions_.emplace(regions_);
  walker_.emplace(types_, max_bytes_);
  late_.emplace(memory_, types_);
  HeapGraph& graph = reading_.graph;
  positions_->reserve(with_margin(expected_.all.objects));
  for (auto* each : {&graph.types, &graph.sizes, &graph.first_edge})
    each->reserve(with_margin(expected_.all.objects));
  graph.edges.reserve(with_margin(expected_.references));
  graph.slots.reserve(graph.edges.capacity());
  for (const GcRegion& region : std::span(regions_.begin(), is_copied ? regions_.begin() : later)) {
    add_objects(memory_, region, true);
    follow_late_edges();
    if (gc_.now() != moment_) return false;
  }
  if (!is_copied && !young_regions_have_stayed()) return false;
  sources.add_slow_roots(roots_);

  return true;
}

bool GraphReader::read_old() {
  for (const GcRegion& region : regions_) {
    if (region.is_young()) continue;
    const GcMoment moment = gc_.wait_for_rest();
    if (moment != moment_ && moment.may_move_old_objects) return false;
    add_objects(memory_, region, moment == moment_);
    follow_late_edges();
  }
  const GcMoment moment = gc_.now();
  return moment == moment_ || !moment.may_move_old_objects;
}

void GraphReader::add_objects(const Memory& memory, const GcRegion& region, bool trusts_young_addresses) {
  HeapGraph& graph = reading_.graph;
  walker_->walk(memory, region, [&](const HeapObject& object) {
    const HeapType& type = types_[object.type];
    reading_.census.count(object, type, region);
    if (type.is_free_space) return;
    if (region.is_frozen) roots_.references.push_back({0, object.address});
    if (object.size >= UINT32_MAX) graph.large_sizes.emplace_back(graph.object_count(), object.size);
    positions_->add_object(positions_->place_of(object.address).position);
    graph.types.push_back(object.type);
    graph.sizes.push_back(std::min<uint64_t>(object.size, UINT32_MAX));
    graph.first_edge.push_back(graph.edges.size());
    walker_->visit_references(object, [&](uint64_t slot, uint64_t value) {
      while (!region.is_young() && next_old_slot_ < old_slots_.size() &&
             old_slots_[next_old_slot_].first < slot)
        ++next_old_slot_;
      const bool was_noted = next_old_slot_ < old_slots_.size() && old_slots_[next_old_slot_].first == slot;
      if (!was_noted && value == 0) return;
      if (was_noted) value = old_slots_[next_old_slot_].second;
      const Positions::Place place = positions_->place_of(value);
      if (place.position == Positions::none && late_edges_.size() < LateObjects::max_objects)
        late_edges_.emplace_back(graph.edges.size(), value);
      graph.edges.push_back(place.is_young && !was_noted && !trusts_young_addresses ? Positions::none
                                                                                    : place.position);
      graph.slots.push_back(std::min<uint64_t>((slot - object.address) / 8, UINT16_MAX));
    });
    if (graph.edges.size() > UINT32_MAX / 2) throw HeapLimit("the heap has more than two billion references");
  });
}

void GraphReader::follow_late_edges() {
  std::vector<uint64_t> addresses;
  for (const auto& [edge, address] : late_edges_) addresses.push_back(address);
  const size_t known = late_->regions().size();
  late_->fetch(std::move(addresses), *positions_, [this] { return gc_.now() == moment_; });
  for (const auto& [edge, address] : std::exchange(late_edges_, {})) {
    if (late_->regions().size() > known) reading_.graph.edges[edge] = positions_->place_of(address).position;
  }
}

// Turns positions into nodes, and adds the edges of dependent handles and of the roots.
void GraphReader::link() {
  HeapGraph& graph = reading_.graph;
  Positions& positions = *positions_;
  positions.index();
  const auto object_at = [&](uint64_t address) {
    return positions.object_at(positions.place_of(address).position);
  };
  for (NodeId& edge : graph.edges) edge = positions.object_at(edge);
  for (const uint64_t address : watched_) reading_.watched.push_back(object_at(address));
  graph.first_edge.push_back(graph.edges.size());

  std::vector<std::pair<NodeId, NodeId>> dependents;
  for (const auto& [key, value] : roots_.dependents) {
    if (object_at(key) != no_node && value != 0) dependents.emplace_back(object_at(key), object_at(value));
  }
  std::ranges::sort(dependents);
  // From the end, so that each edge moves once.
  size_t from = graph.edges.size();
  size_t to = from + dependents.size();
  graph.edges.resize(to);
  graph.slots.resize(to);
  for (NodeId object = graph.object_count(); !dependents.empty() && object-- > 0;) {
    graph.first_edge[object + 1] = to;
    for (; !dependents.empty() && dependents.back().first == object; dependents.pop_back()) {
      graph.edges[--to] = dependents.back().second;
      graph.slots[to] = HeapGraph::dependent_slot;
    }
    while (from > graph.first_edge[object]) {
      graph.edges[--to] = graph.edges[--from];
      graph.slots[to] = graph.slots[from];
    }
  }

  std::ranges::stable_sort(roots_.references, {}, &RootSet::Reference::root);
  auto reference = roots_.references.begin();
  for (uint32_t root = 0; root < roots_.roots.size(); ++root) {
    for (; reference != roots_.references.end() && reference->root == root; ++reference) {
      const uint32_t position = positions.place_of(reference->address).position;
      const NodeId object =
          reference->may_be_stale ? positions.object_before(position) : positions.object_at(position);
      if (reference->may_be_stale &&
          (object == no_node || position - positions.start_of(object) >= graph.sizes[object] / 8))
        continue;
      graph.edges.push_back(object);
      graph.slots.push_back(0);
    }
    graph.first_edge.push_back(graph.edges.size());
  }
  graph.roots = std::move(roots_.roots);
}

std::optional<GraphReading> GraphReader::read(const GraphSources& sources,
                                              const std::function<void()>& after_reading) {
  constexpr int least_attempts = 5;
  constexpr uint64_t patience_ns = 10 * ns_per_second;
  const uint64_t deadline_ns = monotonic_ns() + patience_ns;
  std::optional<CopiedMemory> copy(std::in_place);
  for (int attempt = 0; attempt < least_attempts || monotonic_ns() < deadline_ns; ++attempt) {
    // After a failure the next try begins as that collection ends, when the young generations are smallest.
    // A program that collects every few milliseconds leaves no time to catch up with it.
    if (!read_young(sources, *copy, attempt < 3 ? 4 : 1) || !read_old()) continue;
    after_reading();
    for (const GcRegion& region : copied_regions_) {
      add_objects(*copy, region, true);
      follow_late_edges();
    }
    for (const GcRegion& region : late_->regions()) add_objects(late_->copy(), region, true);
    late_.reset();
    copy.reset();
    old_slots_ = decltype(old_slots_)();

    link();
    positions_.reset();
    reading_.damaged_words = walker_->damaged_words();
    return std::move(reading_);
  }
  return std::nullopt;
}

}  // namespace clrprobe
