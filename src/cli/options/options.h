#pragma once

#include <sys/types.h>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace clrprobe {

// A command's options. It keeps CLI11, which is slow to compile, in one file.
// `names` is "-o,--output" for an option and "PATTERN" for a positional argument.
class Options {
 public:
  explicit Options(CLI::App& app) : app_(app) {}

  void flag(const std::string& names, bool& value, const std::string& help);
  void text(const std::string& names, const std::string& placeholder, std::string& value,
            const std::string& help);
  // An option that may repeat, or all remaining positional arguments.
  void list(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
            const std::string& help);
  // Letter case is ignored; the value is spelled as in `choices`.
  void choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
              const std::string& help);
  void integer(const std::string& names, const std::string& placeholder, std::optional<int64_t>& value,
               int64_t min, int64_t max, const std::string& help);
  void number(const std::string& names, const std::string& placeholder, std::optional<double>& value,
              double min, double max, const std::string& help);
  // -p. A PID that is given twice counts once.
  void process_ids(std::vector<pid_t>& values, bool may_repeat, const std::string& help);

  // Makes an option or argument that was already added mandatory.
  void require(const std::string& name);

 private:
  CLI::App& app_;
};

}  // namespace clrprobe
