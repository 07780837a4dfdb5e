#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace clrprobe {

enum class ExitStatus { Result = 0, Failure = 1, Usage = 2, NothingRecorded = 3 };

// A fatal error, printed once, in main. An expected miss is a return value instead.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& what_failed, std::string next_step = {},
                 ExitStatus status = ExitStatus::Failure)
      : std::runtime_error(what_failed), next_step_(std::move(next_step)), status_(status) {}

  const std::string& next_step() const { return next_step_; }
  ExitStatus status() const { return status_; }
  // The system's, or 0.
  int error_number() const { return error_number_; }

 private:
  friend Error system_error(std::string_view attempt, int error_number, std::string next_step);

  std::string next_step_;
  ExitStatus status_;
  int error_number_ = 0;
};

// "ATTEMPT: the system's words for the error number". Throws Exhausted if that is the cause.
Error system_error(std::string_view attempt, int error_number, std::string next_step = {});

// For what the user should hear at once. Libraries do not print: it goes to the sink, if the program set one.
void notify(std::string_view message);
void set_message_sink(void (*sink)(std::string_view message));

}  // namespace clrprobe
