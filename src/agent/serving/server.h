#pragma once

#include <memory>
#include <optional>

#include "agent/outputs/secret_file.h"
#include "agent/serving/routes.h"

struct MHD_Connection;
struct MHD_Daemon;

namespace clrprobe {

struct ListenOptions {
  std::string address;
  std::string token_file;
  bool is_open = false;  // To anyone who can reach it.
};

// HTTP, on a thread of its own, with bounded connections and memory.
class Server {
 public:
  Server(const ListenOptions& options, Routes routes);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  Reply answer(MHD_Connection* connection, std::string_view method, const char* path);

 private:
  bool is_authorized(MHD_Connection* connection);

  Routes routes_;
  std::optional<SecretFile> token_;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_;
};

}  // namespace clrprobe
