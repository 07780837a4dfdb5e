#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/options/options.h"
#include "profile/filter.h"
#include "report/files/output_file.h"
#include "report/formats.h"

namespace clrprobe {

struct OutputOptions {
  std::vector<std::string> paths;
  std::string format;
  std::string by;
  std::string stacks;
  std::optional<int64_t> top;
  FilterOptions filter;
  std::vector<std::string> mine;
  bool shows_all_frames = false;
};

// -o, --format, --by, --top, --stacks, --mine, --threads and all of add_filter_options.
void add_output_options(Options& options, OutputOptions& values);
void add_mine_option(Options& options, OutputOptions& values);
// -o and --format alone.
void add_destination_options(Options& options, OutputOptions& values);
// --include, --exclude, --focus and --fold-framework.
void add_filter_options(Options& options, FilterOptions& values);

// The reports that the user asked for.
class Outputs {
 public:
  // Checks the formats, the patterns and that every path can be written, so make it before recording.
  // If `repeated`, write() is called once per interval and each file's name must hold a strftime pattern.
  explicit Outputs(const OutputOptions& options, bool repeated = false);

  // Filters the profile and writes every output. One that fails does not keep the others from being written.
  void write(const Profile& profile);
  // The profiles in it have been through filter() already.
  void write(const Comparison& comparison);
  // For a command with a report of its own.
  void write_each(uint64_t start_unix_ns, const std::function<void(const Format&, Sink&)>& write_report);

  const Filter& filter() const { return filter_; }
  // Throws a usage error if an output has another.
  void require_formats(const std::vector<std::string_view>& names) const;
  // Whether any output shows them, keeps them, or needs their endpoints.
  bool wants_logical_stacks() const;
  bool wants_lines(ProfileKind kind) const;
  bool prints_text() const;
  bool has_format(std::string_view name) const;
  // Applies --mine, if it was given. write() does so by itself.
  void mark_mine(Profile& profile) const;
  // The one view that suits all outputs.
  Stacks common_stacks() const;

 private:
  struct Destination {
    std::string path;
    const Format* format = nullptr;
    std::unique_ptr<OutputFile> file;  // Null where the name changes with the time.
    std::string last_name;
    int uses_of_last_name = 0;

    std::string next_name(uint64_t unix_ns);
  };

  void add_destination(const std::string& path, const OutputOptions& options);

  void write_marked(const Profile& profile);
  bool keeps_implied_lines(const Format& format, ProfileKind kind) const;
  Stacks stacks_for(const Format& format) const { return stacks_.value_or(format.usual_stacks); }

  Filter filter_;
  TableOptions tables_;
  std::optional<Stacks> stacks_;
  std::vector<std::string> mine_;
  bool repeated_;
  std::vector<Destination> destinations_;
};

}  // namespace clrprobe
