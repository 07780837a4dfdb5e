#pragma once

#include <optional>

#include "agent/outputs/pusher.h"
#include "agent/outputs/store.h"
#include "agent/serving/board.h"

namespace clrprobe {

// Takes finished profiles to the folder, the server and the board, each without waiting for another.
class Publisher {
 public:
  // Pushes are held back for a part of the interval that differs from agent to agent.
  Publisher(const std::optional<StoreOptions>& store, const std::optional<PushOptions>& push, Board* board,
            uint64_t interval_ns);

  void publish(Profile profile, Labels labels);
  // While it is, finished intervals are better left in their recorders.
  bool is_behind() const;
  void close();

  // By the names that the metrics give them.
  std::map<std::string, OutboxCounts> counts() const;

 private:
  void distribute(Profile& profile, const Labels& labels);

  Board* board_;
  uint64_t push_delay_ns_;
  std::optional<Store> store_;
  std::optional<Pusher> pusher_;
  std::optional<Outbox> to_disk_;
  std::optional<Outbox> to_server_;
  Outbox to_encode_;
};

}  // namespace clrprobe
