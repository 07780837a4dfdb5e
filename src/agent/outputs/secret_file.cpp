#include "agent/outputs/secret_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <filesystem>

#include "base/error.h"
#include "base/file_descriptor.h"
#include "base/text.h"

namespace clrprobe {

SecretFile::SecretFile(std::string flag, std::string path)
    : flag_(std::move(flag)), path_(std::move(path)), value_(read()) {}

const std::string& SecretFile::value() {
  try {
    // A pipe gives its content once.
    std::error_code error;
    if (std::filesystem::is_regular_file(path_, error)) value_ = read();
  } catch (const Error&) {
    return value_;
  }
  return value_;
}

std::string SecretFile::read() const {
  constexpr size_t max_bytes = 16'000;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const auto content = FileDescriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC)).read_up_to(max_bytes + 1);
  if (!content)
    throw system_error(fmt::format("{}: cannot read {}", flag_, path_),
                       access(path_.c_str(), R_OK) == 0 ? EISDIR : errno);
  const std::string_view line = trim(
      std::string_view(*content).substr(content->starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  const auto refuse = [this](std::string_view fault) {
    throw Error(fmt::format("{}: {} {}", flag_, path_, fault),
                "it must hold the secret alone, on one line, in UTF-8", ExitStatus::Usage);
  };
  if (content->size() > max_bytes) refuse("is longer than the limit of 16 kB");
  if (line.empty()) refuse("is empty");
  if (line.find('\n') != std::string_view::npos) refuse("has several lines");
  if (printable(line) != line) refuse("has characters that are not text");
  return std::string(line);
}

}  // namespace clrprobe
