#pragma once

#include <map>

#include "profile/markers.h"
#include "stacks/code_cache.h"
#include "stacks/logical/chain_reader.h"
#include "symbols/method_il.h"

namespace clrprobe {

struct Awaiters {
  std::vector<FrameId> frames;  // From the innermost out.
  std::optional<Frame> root;    // The endpoint, or why the chain ends.

  bool is_final =
      true;  // Otherwise BPF has yet to learn something, and the same chain must be looked at again.

  static Awaiters not_read() {
    return {.root = Frame{unread_awaiters_marker, FrameKind::Marker}, .is_final = false};
  }
  static Awaiters none() { return {.root = Frame{unawaited_marker, FrameKind::Marker}}; }
};

// Checks a chain hop by hop, turns it into frames, and teaches BPF what it lacked.
class ChainNamer {
 public:
  ChainNamer(Symbolizer& symbolizer, AsyncCode& async, ChainReader& reader, CodeCache& code,
             StackTable& table)
      : symbolizer_(symbolizer), async_(async), reader_(reader), code_(code), table_(table) {}

  // `running` is the method of the anchor's frame; without one, the chain's first method is an awaiter too.
  Awaiters name(const Chain& chain, const std::optional<AsyncMethod>& running);
  // For a new table.
  void clear() { awaits_.clear(); }

 private:
  bool begins_at(std::span<const Hop> hops, const AsyncMethod& running);
  bool was_followed_rightly(const Hop& hop);
  void teach_what_follows(const Hop& hop);
  std::optional<FrameId> await_frame(uint64_t machine, int32_t state);
  Awaiters name_request(const Chain& chain, size_t protocol, Awaiters awaiters);
  Awaiters name_end(const Chain& chain, Awaiters awaiters);

  Symbolizer& symbolizer_;
  AsyncCode& async_;
  ChainReader& reader_;
  CodeCache& code_;
  StackTable& table_;
  MethodIl il_;
  Quota looks_ahead_{256, 10 * ns_per_second};
  std::map<std::pair<uint64_t, int32_t>, std::optional<FrameId>> awaits_;
};

}  // namespace clrprobe
