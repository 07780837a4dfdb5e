#include "record/waits/pool_queue.h"

namespace clrprobe {

bool PoolQueue::find_statics() {
  if (statics_ || !searches_.take()) return statics_.has_value();
  const std::vector tables = {find_core_type(state_, "System.Threading", "ThreadPool"),
                              find_core_type(state_, "", "WorkStealingQueueList")};
  ends_type_ = find_core_type(state_, "System.Collections.Concurrent", "PaddedHeadAndTail");
  if (ends_type_ != 0 && std::ranges::count(tables, 0) == 0)
    statics_.emplace(state_, anchors_, tables, gc_.regions());
  return statics_.has_value();
}

uint64_t PoolQueue::length_of_concurrent(uint64_t queue) {
  uint64_t length = 0;
  for (uint64_t segment = objects_.field(queue, "_head"); segment != 0 && segments_left_ > 0;
       segment = objects_.field(segment, "_nextSegment")) {
    --segments_left_;
    const uint64_t as_if_boxed = segment + objects_.offset_in(objects_.type_of(segment), "_headAndTail") - 8;
    const auto end = [&](std::string_view name) {
      return state_.runtime.field<uint32_t>(as_if_boxed, objects_.offset_in(ends_type_, name));
    };
    const uint32_t head = end("Head");
    // A full segment's tail is moved on by twice its size.
    length += (end("Tail") - head) % (2 * (uint64_t{objects_.field<uint32_t>(segment, "_slotsMask")} + 1));
  }
  return length;
}

std::optional<uint64_t> PoolQueue::length() {
  constexpr uint32_t max_queues = 32768;
  const GcMoment moment = gc_.now();
  if (moment.is_collecting || !find_statics()) return std::nullopt;
  RootSet roots;
  statics_->add_roots(roots);
  segments_left_ = 4096;
  uint64_t length = 0;
  int found = 0;
  for (const RootSet::Reference& reference : roots.references) {
    const std::string& name = roots.roots[reference.root].frame.name;
    if (name.ends_with(".s_workQueue")) {
      ++found;
      for (const char* queue : {"workItems", "highPriorityWorkItems", "lowPriorityWorkItems"})
        length += length_of_concurrent(objects_.field(reference.address, queue));
      for (const uint64_t queue :
           objects_.elements(objects_.field(reference.address, "_assignableWorkItemQueues"), max_queues))
        length += length_of_concurrent(queue);
    } else if (name.ends_with("queues")) {
      ++found;
      for (const uint64_t queue : objects_.elements(reference.address, max_queues))
        length += std::max<int64_t>(int64_t{objects_.field<int32_t>(queue, "m_tailIndex")} -
                                        objects_.field<int32_t>(queue, "m_headIndex"),
                                    0);
    }
  }
  // The static constructors had yet to run.
  if (found < 2) statics_.reset();
  return found == 2 && gc_.now() == moment ? std::optional(length) : std::nullopt;
}

}  // namespace clrprobe
