#include "base/error.h"

#include <fmt/core.h>

#include <system_error>

#include "base/resources.h"

namespace clrprobe {
namespace {

void (*message_sink)(std::string_view) = nullptr;

}  // namespace

Error system_error(std::string_view attempt, int error_number, std::string next_step) {
  throw_if_exhausted(error_number);
  Error error(fmt::format("{}: {}", attempt, std::generic_category().message(error_number)),
              std::move(next_step));
  error.error_number_ = error_number;
  return error;
}

void notify(std::string_view message) {
  if (message_sink) message_sink(message);
}

void set_message_sink(void (*sink)(std::string_view message)) {
  message_sink = sink;
}

}  // namespace clrprobe
