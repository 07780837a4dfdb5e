#include "base/error.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "base/resources.h"
#include "base/text.h"

namespace clrprobe {

Error system_error(std::string_view attempt, int error_number, std::string next_step) {
  throw_if_exhausted(error_number);
  return Error(fmt::format("{}: {}", attempt, std::generic_category().message(error_number)),
               std::move(next_step));
}

void notify(std::string_view message) {
  const char* erase_status_line = isatty(STDERR_FILENO) ? "\r\x1b[K" : "";
  std::fputs(fmt::format("{}clrprobe: {}\n", erase_status_line, printable(message)).c_str(), stderr);
}

}  // namespace clrprobe
