#pragma once

#include <algorithm>

#include <array>
#include <memory>
#include <unordered_map>
#include <utility>
#include "base/memory.h"

namespace clrprobe {

// Each walk of the runtime's structures has a bound, but walks nest, and forged ones would multiply the
// bounds. This limits their sum. A lookup earns some reads and may draw on what earlier ones left over, which
// pays for the rare search; past that, memory seems unreadable.
class MeteredMemory : public Memory {
 public:
  // A read of several kilobytes counts once for each.
  static constexpr uint64_t reads_per_lookup = 4096;
  static constexpr uint64_t max_saved_reads = 2 << 20;

  explicit MeteredMemory(const Memory& memory) : memory_(memory) {}

  void begin_lookup() { reads_left_ = std::min(reads_left_ + reads_per_lookup, max_saved_reads); }
  // A walk of all code has to read more than any lookup.
  void begin_listing() { reads_left_ = max_saved_reads; }
  // Whether a read was refused since the last call.
  bool take_refusal() { return std::exchange(has_refused_, false); }

  // While the result is held, each page is read once. It is for a search of what only grows, never for a
  // check of whether something has changed.
  [[nodiscard]] std::shared_ptr<void> keep_pages() {
    auto pages = pages_.expired() ? std::make_shared<Pages>() : pages_.lock();
    pages_ = pages;
    return pages;
  }

  size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
    const uint64_t cost = 1 + into.size() / 1024;
    const bool is_affordable = cost <= reads_left_;
    reads_left_ -= std::min(cost, reads_left_);
    has_refused_ |= !is_affordable;
    if (!is_affordable) return 0;
    const auto pages = pages_.lock();
    if (!pages || address % page_bytes + into.size() > page_bytes) return memory_.read_some(address, into);
    if (pages->size() == max_kept_pages) pages->clear();
    const auto [page, is_new] = pages->try_emplace(address / page_bytes);
    if (is_new && memory_.read_some(address - address % page_bytes, page->second) != page_bytes) {
      pages->erase(page);
      return memory_.read_some(address, into);
    }
    std::copy_n(page->second.begin() + address % page_bytes, into.size(), into.begin());
    return into.size();
  }

 private:
  static constexpr size_t page_bytes = 4096;
  static constexpr size_t max_kept_pages = 1024;
  using Pages = std::unordered_map<uint64_t, std::array<uint8_t, page_bytes>>;

  std::weak_ptr<Pages> pages_;
  const Memory& memory_;
  mutable uint64_t reads_left_ = max_saved_reads;
  mutable bool has_refused_ = false;
};

}  // namespace clrprobe
