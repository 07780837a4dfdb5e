#include "agent/serving/listener.h"

#include <fmt/format.h>
#include <netdb.h>
#include <strings.h>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace clrprobe {
namespace {

using AddressInfo = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

AddressInfo parse_address(const std::string& text, const char* every_address) {
  const size_t colon = text.rfind(':');
  std::string host = colon == std::string::npos ? "localhost" : text.substr(0, colon);
  const std::string port = text.substr(colon + 1);
  const bool has_brackets = host.starts_with('[') && host.ends_with(']');
  const bool is_clear = has_brackets || host.find(':') == std::string::npos;
  if (has_brackets) host = host.substr(1, host.size() - 2);
  if (host.empty()) host = every_address;
  if (strcasecmp(host.c_str(), "localhost") == 0) host = "127.0.0.1";

  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (!is_clear || parse_unsigned(port).value_or(UINT64_MAX) > UINT16_MAX ||
      getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0)
    throw Error(fmt::format("--listen: '{}' is not a port, or an address with one", text),
                "give one such as 9464, :9464, 10.0.0.5:9464 or [::1]:9464", ExitStatus::Usage);
  return {found, freeaddrinfo};
}

std::string address_text(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return address->sa_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                        : fmt::format("{}:{}", host.data(), port.data());
}

}  // namespace

Listener listen_at(const std::string& text, bool may_be_public) {
  const bool has_ipv6 = static_cast<bool>(FileDescriptor(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)));
  const AddressInfo wanted = parse_address(std::string(trim(text)), has_ipv6 ? "::" : "0.0.0.0");
  const std::string name = address_text(wanted->ai_addr, wanted->ai_addrlen);
  if (!may_be_public && !name.starts_with("127.") && !name.starts_with("[::1]")) {
    throw Error(
        fmt::format("--listen: anyone who can reach {} could read the profiles", name),
        "give --listen-token-file, or --listen-without-token if that is meant; a bare port is on loopback",
        ExitStatus::Usage);
  }

  FileDescriptor listening(socket(wanted->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int yes = 1;
  const int no = 0;
  setsockopt(listening.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (wanted->ai_family == AF_INET6) setsockopt(listening.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
  socklen_t size = wanted->ai_addrlen;
  if (bind(listening.get(), wanted->ai_addr, size) != 0 || listen(listening.get(), SOMAXCONN) != 0 ||
      getsockname(listening.get(), wanted->ai_addr, &size) != 0)
    throw system_error("cannot listen on " + name, errno, "give --listen another port");
  return {std::move(listening), address_text(wanted->ai_addr, size)};
}

}  // namespace clrprobe
