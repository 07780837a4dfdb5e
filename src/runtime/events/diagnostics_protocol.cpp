#include "runtime/events/diagnostics_protocol.h"

namespace clrprobe {
namespace {

constexpr std::string_view ipc_magic{"DOTNET_IPC_V1\0", 14};
constexpr size_t ipc_header_size = 20;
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
void append_number(std::string& message, T value) {
  message.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_utf16(std::string& message, std::string_view ascii) {
  append_number<uint32_t>(message, ascii.size() + 1);
  for (const char c : ascii) append_number<char16_t>(message, c);
  append_number<char16_t>(message, 0);
}

std::string event_pipe_request(uint8_t command, const std::string& payload) {
  std::string message(ipc_magic);
  append_number<uint16_t>(message, ipc_header_size + payload.size());
  append_number(message, event_pipe_commands);
  append_number(message, command);
  append_number<uint16_t>(message, 0);
  return message + payload;
}

}  // namespace

std::string start_session_request(int runtime_major, const ProviderFilters& filters) {
  const bool can_skip_stacks = runtime_major >= 9;
  std::string payload;
  append_number(payload, session_buffer_mb);
  append_number(payload, nettrace_format);
  append_number(payload, false);  // Rundown.
  if (can_skip_stacks) append_number(payload, false);
  append_number<uint32_t>(payload, filters.size());
  for (const auto& [provider, filter] : filters) {
    append_number(payload, filter.keywords);
    append_number<uint32_t>(payload, filter.level);
    append_utf16(payload, "Microsoft-Windows-" + provider);
    append_number<uint32_t>(payload, 0);  // No arguments for the provider.
  }
  return event_pipe_request(can_skip_stacks ? collect_tracing_3 : collect_tracing_2, payload);
}

std::string stop_session_request(uint64_t session_id) {
  std::string payload;
  append_number(payload, session_id);
  return event_pipe_request(stop_tracing, payload);
}

DiagnosticsReply parse_diagnostics_reply(Bytes received) {
  using enum DiagnosticsReply::Kind;
  if (!ipc_magic.starts_with(as_text(received).substr(0, ipc_magic.size()))) return {Malformed};
  ByteReader reader(received);
  reader.take(ipc_magic.size());
  const auto size = reader.read<uint16_t>();
  const auto commands = reader.read<uint8_t>();
  const auto command = reader.read<uint8_t>();
  reader.read<uint16_t>();
  if (!reader.ok()) return {Incomplete};

  const bool is_session = command == server_ok && size == ipc_header_size + sizeof(uint64_t);
  const bool is_refusal = command == server_error && size == ipc_header_size + sizeof(uint32_t);
  if (commands != server_commands || (!is_session && !is_refusal)) return {Malformed};
  const uint64_t value = is_session ? reader.read<uint64_t>() : reader.read<uint32_t>();
  if (!reader.ok()) return {Incomplete};
  return {is_session ? Session : Refusal, value};
}

}  // namespace clrprobe
