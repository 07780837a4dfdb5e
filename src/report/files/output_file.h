#pragma once

#include <string>

#include "base/file_descriptor.h"
#include "report/files/sink.h"

namespace clrprobe {

// A file that appears whole, at commit(), or not at all; until then an earlier file of its name is untouched.
// It is never written through a symbolic link that someone else could have planted, and under sudo it belongs
// to the calling user. "-" (stdout), /dev/stdout, /dev/fd/N, devices and pipes are written in place.
class OutputFile : public Sink {
 public:
  // Throws if the path cannot be written, so open it before the work whose result it takes.
  explicit OutputFile(std::string path);
  ~OutputFile() override;

  void commit();

  const std::string& path() const { return path_; }
  bool is_stream() const { return !directory_; }
  bool is_terminal() const { return isatty(file_.get()); }

 private:
  void consume(std::string_view chunk) override;
  void create_draft(mode_t mode);
  [[noreturn]] void fail(int error_number) const;

  std::string path_;
  FileDescriptor directory_;
  FileDescriptor file_;
  std::string draft_name_;  // Empty while the draft has no name, and once it has its final one.
};

// What a killed writer may have left behind.
bool is_draft_name(std::string_view name);

}  // namespace clrprobe
