#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "agent/outputs/export.h"
#include "agent/outputs/outbox.h"
#include "agent/outputs/secret_file.h"

namespace clrprobe {

struct PushOptions {
  std::string url;
  std::string token_file;
  std::string basic_file;  // USER:PASSWORD
  std::string tenant;
  std::string ca_file;
};

// "Shop{host=node-1,pid=4312}". Characters that Pyroscope's parser would take for its own are replaced.
std::string series_name_of(const Labels& labels);

// A client of Pyroscope's POST /ingest. It follows no redirect, which could take the secret elsewhere.
class Pusher {
 public:
  // Throws a usage Error for options that cannot work.
  explicit Pusher(PushOptions options);

  // Gives up when is_out_of_time() says so.
  Delivery push(const Export& profile, const std::function<bool()>& is_out_of_time);

 private:
  using Curl = std::unique_ptr<void, void (*)(void*)>;

  void check_url();
  void set_lasting_options();
  std::string url_for(const Export& profile) const;
  Delivery judge_reply(const std::string& body) const;

  PushOptions options_;
  std::optional<SecretFile> secret_;
  bool is_local_ = false;
  Curl curl_;
};

}  // namespace clrprobe
