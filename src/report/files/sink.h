#pragma once

#include <fmt/core.h>

#include <iterator>
#include <string>
#include <string_view>
#include <utility>

namespace clrprobe {

// Where a report goes, piece by piece, so that none is ever held in memory whole.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  void write(std::string_view text) {
    pending_ += text;
    if (pending_.size() >= chunk_bytes) flush();
  }
  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(pending_), format, std::forward<Args>(args)...);
    if (pending_.size() >= chunk_bytes) flush();
  }
  // What cannot be written is dropped, so that it does not come before the next report.
  void flush() { consume(std::exchange(pending_, {})); }

 private:
  static constexpr size_t chunk_bytes = 64 << 10;

  virtual void consume(std::string_view chunk) = 0;

  std::string pending_;
};

class StringSink : public Sink {
 public:
  const std::string& text() {
    flush();
    return text_;
  }

 private:
  void consume(std::string_view chunk) override { text_ += chunk; }

  std::string text_;
};

}  // namespace clrprobe
