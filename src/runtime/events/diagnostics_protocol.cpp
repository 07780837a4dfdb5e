#include "runtime/events/diagnostics_protocol.h"

#include <algorithm>
#include <cstring>

namespace clrprobe {
namespace {

constexpr uint8_t event_pipe_commands = 2;
constexpr uint8_t stop_tracing = 1;
constexpr uint8_t collect_tracing_2 = 3;  // Can do without a rundown; from 3.1.
constexpr uint8_t collect_tracing_3 = 4;  // Can also do without stack walks; from 9.
constexpr uint8_t server_commands = 0xff;
constexpr uint8_t server_ok = 0;
constexpr uint8_t server_error = 0xff;
constexpr uint32_t session_buffer_mb = 4;
constexpr uint32_t nettrace_format = 1;

template <typename T>
void append_value(std::string& message, T value) {
  message.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_utf16(std::string& message, std::string_view ascii) {
  append_value<uint32_t>(message, ascii.size() + 1);
  for (const char c : ascii) append_value<char16_t>(message, c);
  append_value<char16_t>(message, 0);
}

struct IpcHeader {
  std::array<char, 14> magic = std::to_array("DOTNET_IPC_V1");
  uint16_t size = 0;  // With the header.
  uint8_t commands = event_pipe_commands;
  uint8_t command = 0;
  uint16_t reserved = 0;
};
static_assert(sizeof(IpcHeader) == 20);

}  // namespace

std::string start_session_request(int runtime_major, const ProviderFilters& filters) {
  const bool can_skip_stacks = runtime_major >= 9;
  std::string payload;
  append_value(payload, session_buffer_mb);
  append_value(payload, nettrace_format);
  append_value(payload, false);  // Rundown.
  if (can_skip_stacks) append_value(payload, false);
  append_value<uint32_t>(payload, filters.size());
  for (const auto& [provider, filter] : filters) {
    append_value(payload, filter.keywords);
    append_value<uint32_t>(payload, filter.level);
    append_utf16(payload, "Microsoft-Windows-" + provider);
    append_value<uint32_t>(payload, 0);  // No arguments for the provider.
  }
  std::string message;
  append_value(message, IpcHeader{.size = static_cast<uint16_t>(sizeof(IpcHeader) + payload.size()),
                                  .command = can_skip_stacks ? collect_tracing_3 : collect_tracing_2});
  return message + payload;
}

std::array<uint8_t, 28> stop_session_request(uint64_t session_id) {
  std::array<uint8_t, sizeof(IpcHeader) + sizeof session_id> message{};
  const IpcHeader header{.size = sizeof message, .command = stop_tracing};
  std::memcpy(message.data(), &header, sizeof header);
  std::memcpy(message.data() + sizeof header, &session_id, sizeof session_id);
  return message;
}

DiagnosticsReply parse_diagnostics_reply(Bytes received) {
  using enum DiagnosticsReply::Kind;
  constexpr auto magic = IpcHeader().magic;
  if (!std::equal(magic.begin(), magic.begin() + std::min(magic.size(), received.size()), received.begin()))
    return {Malformed};
  ByteReader reader(received);
  const auto header = reader.read<IpcHeader>();
  if (!reader.ok()) return {Incomplete};

  const bool is_session = header.command == server_ok && header.size == sizeof header + sizeof(uint64_t);
  const bool is_refusal = header.command == server_error && header.size == sizeof header + sizeof(uint32_t);
  if (header.commands != server_commands || (!is_session && !is_refusal)) return {Malformed};
  const uint64_t value = is_session ? reader.read<uint64_t>() : reader.read<uint32_t>();
  if (!reader.ok()) return {Incomplete};
  return {is_session ? Session : Refusal, value};
}

}  // namespace clrprobe
