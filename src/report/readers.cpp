#include "report/readers.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

Error recording_too_large() {
  return Error(fmt::format("it holds more than the limit of {}", format_bytes(max_recording_bytes)),
               "record for a shorter time, or in pieces with -i");
}

// zlib passes a file that is not gzipped through as it is.
std::string read_uncompressed(const std::string& path) {
  const int fd = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) throw Error(std::strerror(errno), "name a .pb.gz or .folded file that you may read");
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(fd, "rb"), gzclose);
  struct stat status {};
  if (!file || fstat(fd, &status) != 0) throw Error(std::strerror(errno));
  if (static_cast<size_t>(status.st_size) > max_recording_bytes) throw recording_too_large();

  std::string content;
  content.reserve(status.st_size);
  std::array<char, 65536> chunk;
  for (int count = 0; (count = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    if (content.size() + count > max_recording_bytes) throw recording_too_large();
    content.append(chunk.data(), count);
  }
  int failure = Z_OK;
  gzerror(file.get(), &failure);
  if (failure == Z_MEM_ERROR) throw std::bad_alloc();
  if (failure == Z_ERRNO)
    throw Error(std::strerror(errno), "name a .pb.gz or .folded file that you may read");
  if (failure != Z_OK) {
    throw Error(failure == Z_BUF_ERROR ? "it is truncated" : "its gzip data is damaged",
                "copy or record it again");
  }
  return content;
}

Profile parse_recording(std::string_view content, const ReadOptions& options) {
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) {
    throw Error("it is UTF-16 text", "save it as UTF-8, or convert it with `iconv -f utf-16 -t utf-8`");
  }
  // Every pprof file holds a zero byte: the length of its first string, which is empty.
  return content.find('\0') != std::string::npos ? parse_pprof(content, options)
                                                 : parse_folded(content, options);
}

}  // namespace

Profile read_recording(const std::string& path, const ReadOptions& options) {
  try {
    return parse_recording(read_uncompressed(path), options);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", path, error.what()), error.next_step(), error.status());
  }
}

FrameKind guess_frame_kind(std::string_view name) {
  if (name.ends_with("_[k]")) return FrameKind::Kernel;
  if (name.starts_with('[') && name.ends_with(']')) return FrameKind::Marker;
  for (const std::string_view prefix :
       {"System.", "Microsoft.", "java/", "java.", "jdk/", "jdk.", "runtime."}) {
    if (name.starts_with(prefix)) return FrameKind::Framework;
  }
  // A perf map of .NET has "void [Assembly] Type::Method()".
  if (name.find("] ") != std::string::npos && name.find("::") != std::string::npos) {
    const bool is_framework =
        name.find(" [System.") != std::string::npos || name.find(" [Microsoft.") != std::string::npos;
    return is_framework ? FrameKind::Framework : FrameKind::Application;
  }
  const bool looks_native = name.find('.') == std::string::npos || name.find("::") != std::string::npos ||
                            name.find(".so") != std::string::npos;
  return looks_native ? FrameKind::Native : FrameKind::Application;
}

StackId push_within_limit(Profile& profile, StackId caller, FrameId frame) {
  if (profile.stack_count() > max_recording_nodes) {
    throw Error(
        fmt::format("its call tree has more than the limit of {} frames", format_count(max_recording_nodes)),
        "record for a shorter time, or in pieces with -i");
  }
  return profile.push(caller, frame);
}

}  // namespace clrprobe
