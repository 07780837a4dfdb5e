#include "agent/serving/server.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <strings.h>

#include "agent/serving/listener.h"
#include "base/error.h"
#include "base/text.h"

namespace clrprobe {
namespace {

constexpr unsigned max_connections = 256;
constexpr unsigned max_connections_of_one_address = 128;
constexpr unsigned idle_seconds = 10;

// How long it takes tells nothing of where they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() != secret.size() ? 1 : 0;
  for (size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

MHD_Result add_parameter(void* query, MHD_ValueKind /*kind*/, const char* name, const char* value) {
  static_cast<LabelChoice*>(query)->emplace(name, value ? value : "");
  return MHD_YES;
}

MHD_Result send_reply(MHD_Connection* connection, Reply reply) {
  MHD_Response* response =
      MHD_create_response_from_buffer(reply.body.size(), reply.body.data(), MHD_RESPMEM_MUST_COPY);
  if (!response) return MHD_NO;
  MHD_add_response_header(response, "Content-Type", reply.type);
  MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
  // For `go tool pprof` to show the text of a refusal.
  if (reply.status >= MHD_HTTP_BAD_REQUEST) MHD_add_response_header(response, "X-Go-Pprof", "1");
  if (reply.status == MHD_HTTP_UNAUTHORIZED)
    MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"clrprobe\"");
  if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED) MHD_add_response_header(response, "Allow", "GET, HEAD");
  if (reply.status == MHD_HTTP_TOO_MANY_REQUESTS) MHD_add_response_header(response, "Retry-After", "10");
  const MHD_Result result = MHD_queue_response(connection, reply.status, response);
  MHD_destroy_response(response);
  return result;
}

// It answers before any body is read, after which the connection is closed.
MHD_Result on_request(void* server, MHD_Connection* connection, const char* path, const char* method,
                      const char* /*version*/, const char* /*body*/, size_t* /*body_size*/,
                      void** /*state*/) {
  try {
    return send_reply(connection, static_cast<Server*>(server)->answer(connection, method, path));
  } catch (const std::exception& error) {
    notify(std::string("cannot answer a request: ") + error.what());
    return send_reply(connection, {MHD_HTTP_INTERNAL_SERVER_ERROR, "the agent's log has the cause\n"});
  }
}

}  // namespace

Server::Server(const ListenOptions& options, Routes routes)
    : routes_(std::move(routes)), daemon_(nullptr, MHD_stop_daemon) {
  if (!options.token_file.empty()) token_.emplace("--listen-token-file", options.token_file);
  const Listener listener = listen_at(options.address, token_ || options.is_open);
  daemon_.reset(MHD_start_daemon(
      MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, on_request, this,
      MHD_OPTION_LISTEN_SOCKET, fcntl(listener.socket.get(), F_DUPFD_CLOEXEC, 0), MHD_OPTION_CONNECTION_LIMIT,
      max_connections, MHD_OPTION_PER_IP_CONNECTION_LIMIT, max_connections_of_one_address,
      MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_END));
  if (!daemon_) throw system_error("cannot serve on " + listener.address, errno);
  notify("listening on http://" + listener.address);
}

bool Server::is_authorized(MHD_Connection* connection) {
  constexpr std::string_view scheme = "Bearer ";
  if (!token_) return true;
  const char* header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
  if (header && strncasecmp(header, scheme.data(), scheme.size()) == 0)
    return is_same_secret(trim(header + scheme.size()), token_->value());
  // `go tool pprof` can send no header but that of a URL's password.
  char* password = nullptr;
  MHD_free(MHD_basic_auth_get_username_password(connection, &password));
  const std::unique_ptr<char, void (*)(void*)> owned(password, MHD_free);
  return password != nullptr && is_same_secret(password, token_->value());
}

Reply Server::answer(MHD_Connection* connection, std::string_view method, const char* path) {
  if (method != "GET" && method != "HEAD") return {MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served\n"};
  Request request{.path = path, .is_authorized = is_authorized(connection)};
  MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request.query);
  return routes_.answer(request);
}

}  // namespace clrprobe
