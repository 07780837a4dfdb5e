#include "agent/outputs/publisher.h"

#include <random>

#include "profile/markers.h"
#include "profile/views.h"
#include "record/engine/running_recorder.h"
#include "report/files/stored_name.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

constexpr size_t max_unencoded_bytes = 64'000'000;
constexpr size_t easy_unencoded_bytes = 2'000'000;
constexpr size_t max_undelivered_bytes = 16'000'000;
constexpr uint64_t max_push_delay_ns = 50 * ns_per_second;
constexpr uint64_t closing_ns = 5 * ns_per_second;

size_t rough_size_of(const Profile& profile) {
  return 2000 + 300 * profile.frame_count() + 16 * profile.stack_count() + 130 * profile.samples().size();
}

std::string file_content_of(const Profile& profile, const Labels& of_process) {
  Profile both = view_of(profile, std::nullopt);
  for (const auto& [key, amount] : std::exchange(both.samples(), {})) {
    Labels labels = both.labels(key.labels);
    labels.insert(of_process.begin(), of_process.end());
    both.add({key.stack, key.thread, key.heap, both.intern(labels)}, amount);
  }
  StringSink out;
  write_pprof(both, out, Stacks::Logical);
  return out.text();
}

uint64_t random_push_delay(uint64_t interval_ns) {
  std::random_device random;
  return std::uniform_int_distribution<uint64_t>(0, std::min(interval_ns * 5 / 6, max_push_delay_ns))(random);
}

}  // namespace

Publisher::Publisher(const std::optional<StoreOptions>& store, const std::optional<PushOptions>& push,
                     Board* board, uint64_t interval_ns)
    : board_(board), push_delay_ns_(random_push_delay(interval_ns)), to_encode_(max_unencoded_bytes) {
  if (push) {
    pusher_.emplace(*push);
    to_server_.emplace(max_undelivered_bytes);
  }
  if (store) {
    // The next write reports what keeps it from removing files.
    to_disk_.emplace(max_undelivered_bytes,
                     [&made = store_.emplace(*store)] { error_of([&] { made.remove_expired(); }); });
  }
}

void Publisher::publish(Profile profile, Labels labels) {
  // A command line can hold secrets.
  profile.info.command = profile.info.program;
  const size_t bytes = rough_size_of(profile);
  to_encode_.post({bytes, [this, own = std::move(profile), of_process = std::move(labels)]() mutable {
                     distribute(own, of_process);
                     return Delivery();
                   }});
}

void Publisher::distribute(Profile& profile, const Labels& labels) {
  if (profile.samples().empty()) {
    if (board_) board_->withdraw(profile.info.kind, profile.info.pid);
    return;
  }
  if (store_ && to_disk_) {
    std::string content = file_content_of(profile, labels);
    const size_t bytes = content.size();
    to_disk_->post({bytes, [&store = *store_, name = stored_name_of(profile.info), own = std::move(content)] {
                      return store.write(name, own);
                    }});
  }
  if (!board_ && !pusher_) return;
  const auto exported = std::make_shared<const Export>(export_of(profile, labels));
  if (board_) board_->pin(profile.info.pid, exported);
  if (!pusher_ || !to_server_) return;
  to_server_->post({exported->pprof.size(),
                    [&pusher = *pusher_, &outbox = *to_server_, exported] {
                      return pusher.push(*exported, [&] { return outbox.is_out_of_time(); });
                    },
                    monotonic_ns() + push_delay_ns_});
}

bool Publisher::is_behind() const {
  return to_encode_.counts().queued_bytes > easy_unencoded_bytes;
}

void Publisher::close() {
  to_encode_.close(monotonic_ns() + 2 * closing_ns);
  if (to_disk_) to_disk_->close(monotonic_ns() + 2 * closing_ns);
  if (to_server_) to_server_->close(monotonic_ns() + closing_ns);
}

std::map<std::string, OutboxCounts> Publisher::counts() const {
  std::map<std::string, OutboxCounts> all{{"encode", to_encode_.counts()}};
  if (to_disk_) all["dir"] = to_disk_->counts();
  if (to_server_) all["push"] = to_server_->counts();
  return all;
}

}  // namespace clrprobe
