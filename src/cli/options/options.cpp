#include "cli/options/options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>

namespace clrprobe {
namespace {

template <typename T>
T bounded(const std::string& names, const std::string& text, T min, T max) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !(number >= min && number <= max)) {
    throw CLI::ValidationError(names, fmt::format("'{}' is not a number from {} to {}", text, min, max));
  }
  return number;
}

template <typename T>
void add_bounded(CLI::App& app, const std::string& names, const std::string& placeholder,
                 std::optional<T>& value, T min, T max, const std::string& help) {
  const auto parse = [&value, min, max, names](const std::string& text) {
    value = bounded(names, text, min, max);
  };
  app.add_option_function<std::string>(names, parse, help)->type_name(placeholder);
}

}  // namespace

void Options::flag(const std::string& names, bool& value, const std::string& help) {
  app_.add_flag(names, value, help);
}

void Options::text(const std::string& names, const std::string& placeholder, std::string& value,
                   const std::string& help) {
  app_.add_option(names, value, help)->type_name(placeholder);
}

void Options::list(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
                   const std::string& help) {
  CLI::Option* option = app_.add_option(names, values, help)->type_name(placeholder);
  if (names.starts_with('-')) option->allow_extra_args(false);
}

void Options::choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
                     const std::string& help) {
  app_.add_option(names, value, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""))
      ->type_name(fmt::format("{}", fmt::join(choices, "|")));
}

void Options::integer(const std::string& names, const std::string& placeholder, std::optional<int64_t>& value,
                      int64_t min, int64_t max, const std::string& help) {
  add_bounded(app_, names, placeholder, value, min, max, help);
}

void Options::process_ids(std::vector<pid_t>& values, bool may_repeat, const std::string& help) {
  static const std::string names = "-p,--pid";
  const auto parse = [&values, may_repeat](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const pid_t pid = bounded<pid_t>(names, text, 1, INT32_MAX);
      if (std::ranges::count(values, pid) == 0) values.push_back(pid);
    }
    if (values.size() > 1 && !may_repeat) throw CLI::ValidationError(names, "this command takes one process");
  };
  app_.add_option_function<std::vector<std::string>>(names, parse, help)
      ->type_name("PID")
      ->allow_extra_args(false);
}

void Options::number(const std::string& names, const std::string& placeholder, std::optional<double>& value,
                     double min, double max, const std::string& help) {
  add_bounded(app_, names, placeholder, value, min, max, help);
}

void Options::require(const std::string& name) {
  app_.get_option(name)->required();
}

}  // namespace clrprobe
