#include "report/collection.h"

#include <fmt/format.h>
#include <algorithm>
#include <filesystem>
#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/markers.h"
#include "profile/merge.h"
#include "profile/ownership.h"
#include "report/files/stored_name.h"
#include "report/formats.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

constexpr size_t max_collected_files = 2'000'000;
constexpr uint64_t max_timeline_bars = 60;
constexpr size_t max_listed_values = 12;

struct Source {
  std::string path;
  bool is_in_folder = false;
  StoredName about;
  std::shared_ptr<Profile> content;  // Of a stream, which can be read only once.
};

bool is_recording_name(const std::string& name) {
  const Format* format = format_of_path(name);
  return !name.starts_with('.') && format != nullptr && (format->name == "pprof" || format->name == "folded");
}

std::vector<Source> list_sources(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  std::map<std::string, Source> by_real_path;
  std::error_code error;
  for (const std::string& path : paths) {
    const fs::path real = fs::weakly_canonical(path, error);
    if (path == "-" || !fs::is_directory(path, error)) {
      by_real_path[real.empty() ? path : real.native()] = {path};
      continue;
    }
    for (fs::recursive_directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
      std::error_code vanished;
      if (is_recording_name(entry->path().filename()) && entry->is_regular_file(vanished))
        by_real_path.try_emplace(real / entry->path().lexically_relative(path), Source{entry->path(), true});
      if (by_real_path.size() > max_collected_files)
        throw Error(fmt::format("{} holds more than the limit of {} recordings", path,
                                format_count(max_collected_files)),
                    "name a folder below it");
    }
    if (error)
      throw system_error("cannot read the folder " + path, error.value(),
                         "an agent's folder is root's; use sudo");
  }
  std::vector<Source> sources;
  sources.reserve(by_real_path.size());
  for (auto& [real, source] : by_real_path) sources.push_back(std::move(source));
  return sources;
}

class Collector {
 public:
  Collector(const Selection& selection, const ReadOptions& options, std::string subject)
      : selection_(selection), options_(options), subject_(std::move(subject)) {}

  Profile collect(std::vector<Source> sources) {
    std::erase_if(sources, [this](Source& source) { return !describe(source); });
    if (sources.empty())
      throw Error(fmt::format("{} holds no recording", subject_),
                  "name .pb.gz or .folded files, or the --dir of an agent");
    choose_time(sources);
    // An agent writes no file for a kind that nothing happened in, and its other files tell that it was
    // there.
    std::vector<Source> witnesses = sources;
    choose_kind(sources);
    std::erase_if(witnesses, [&](const Source& each) {
      return each.about.kind != sources.front().about.kind && !parse_stored_name(base_name(each.path));
    });

    const bool is_level =
        sources.front().about.kind == ProfileKind::Heap || sources.front().about.kind == ProfileKind::Leaks;
    std::ranges::stable_sort(sources, {}, [&](const Source& each) {
      return is_level ? ~each.about.start_unix_ns : each.about.start_unix_ns;
    });
    if (selection_.wants_timeline && !is_level) plan_timeline(sources);
    Merger merger(sources.size() == 1);
    for (const Source& source : sources) {
      if (auto part = read(source); part && narrow(*part) && (!is_level || is_latest(*part)))
        add(merger, *part);
    }
    if (files_ == 0) refuse_labels();
    Profile whole = merger.finish();
    describe_whole(whole.info);
    if (!is_level && files_ + witnesses.size() > 2) cover(whole.info, std::move(witnesses));
    mark_own_code(whole);
    return whole;
  }

 private:
  // One bad file must not hide the rest of a folder, and an agent may remove one at any time.
  std::optional<Profile> read(const Source& source) {
    if (source.content) return *source.content;
    try {
      return read_recording(source.path, options_);
    } catch (const Error& error) {
      if (!source.is_in_folder || error.status() == ExitStatus::Usage) throw;
      if (access(source.path.c_str(), F_OK) == 0 && unreadable_++ < max_listed_values) notify(error.what());
      return std::nullopt;
    }
  }

  bool describe(Source& source) {
    if (const auto stored = parse_stored_name(base_name(source.path))) return source.about = *stored, true;
    auto profile = read(source);
    if (!profile) return false;
    source.about = {profile->info.start_unix_ns, profile->info.duration_ns, profile->info.kind};
    if (!std::filesystem::is_regular_file(source.path))
      source.content = std::make_shared<Profile>(*std::move(profile));
    return true;
  }

  // An interval that only touches the range is not in it.
  bool is_in_range(const StoredName& file) const {
    const uint64_t from_ns = selection_.from_unix_ns.value_or(0);
    const uint64_t to_ns = selection_.to_unix_ns.value_or(UINT64_MAX);
    return std::min(to_ns, file.end_unix_ns()) >=
           std::max(from_ns, file.start_unix_ns) + std::min(file.duration_ns, to_ns - from_ns) / 4;
  }

  void choose_time(std::vector<Source>& sources) const {
    if (!selection_.from_unix_ns && !selection_.to_unix_ns) return;
    uint64_t first_ns = UINT64_MAX;
    uint64_t last_ns = 0;
    for (const Source& source : sources) {
      if (source.about.start_unix_ns == 0)
        throw Error(fmt::format("{} does not say when it was recorded", source.path),
                    "leave out that file, or --from and --to");
      first_ns = std::min(first_ns, source.about.start_unix_ns);
      last_ns = std::max(last_ns, source.about.end_unix_ns());
    }
    std::erase_if(sources, [this](const Source& each) { return !is_in_range(each.about); });
    if (!sources.empty()) return;
    throw Error(fmt::format("{} holds nothing from that time", subject_),
                fmt::format("choose between {} and {}", format_utc(first_ns), format_utc(last_ns)),
                ExitStatus::NothingRecorded);
  }

  void choose_kind(std::vector<Source>& sources) const {
    std::set<std::string_view> kinds;
    for (const Source& source : sources) kinds.insert(traits_of(source.about.kind).name);
    const std::string next_step = fmt::format("give --kind one of: {}", fmt::join(kinds, ", "));
    if (!selection_.kind && kinds.size() > 1)
      throw Error(fmt::format("{} holds several kinds", subject_), next_step, ExitStatus::Usage);
    if (!selection_.kind) return;
    std::erase_if(sources, [this](const Source& each) { return each.about.kind != selection_.kind; });
    if (sources.empty())
      throw Error(fmt::format("{} holds no {} recording{}", subject_, traits_of(*selection_.kind).name,
                              selection_.from_unix_ns || selection_.to_unix_ns ? " from that time" : ""),
                  next_step, ExitStatus::NothingRecorded);
  }

  // An agent's intervals begin at multiples of their length, and each falls into one bar.
  void plan_timeline(const std::vector<Source>& sources) {
    uint64_t longest_ns = 0;
    for (const Source& source : sources) longest_ns = std::max(longest_ns, source.about.duration_ns);
    if (sources.size() < 2 || sources.front().about.start_unix_ns == 0) return;
    const uint64_t interval = std::max<uint64_t>((longest_ns + ns_per_second / 2) / ns_per_second, 1);
    const uint64_t span =
        (sources.back().about.start_unix_ns - sources.front().about.start_unix_ns) / ns_per_second;
    bar_seconds_ = interval * (span / interval / max_timeline_bars + 1);
  }

  // Returns whether any sample is left.
  bool narrow(Profile& part) {
    if (selection_.labels.empty()) return true;
    std::unordered_map<LabelsId, bool> is_chosen;
    const size_t dropped = std::erase_if(part.samples(), [&](const auto& sample) {
      const auto [entry, is_new] = is_chosen.try_emplace(sample.first.labels);
      if (!is_new) return !entry->second;
      const Labels labels = labels_with_process(part, sample.first.labels);
      for (const auto& [name, value] : labels) {
        if (values_seen_[name].size() < max_listed_values) values_seen_[name].insert(value);
      }
      return !(entry->second = has_chosen_labels(labels, selection_.labels));
    });
    part.info.is_total_counted &= dropped == 0;
    return !part.samples().empty();
  }

  static std::string host_of(const Profile& part) {
    const Labels& labels = part.labels(part.samples().empty() ? 0 : part.samples().begin()->first.labels);
    const auto host = labels.find(host_label);
    return host == labels.end() ? "" : host->second;
  }

  bool is_latest(const Profile& part) {
    return part.info.pid == 0 || processes_.emplace(host_of(part), part.info.pid).second;
  }

  void add(Merger& merger, const Profile& part) {
    if (files_++ == 0) value_type_ = value_type_of(part.info);
    if (value_type_ != value_type_of(part.info))
      throw Error(
          fmt::format("cannot add a recording of {} to one of {}", value_type_of(part.info), value_type_),
          "name files of one sort, or give --sample-type");
    processes_.emplace(host_of(part), part.info.pid);
    commands_.insert(part.info.command);
    Labels more;
    if (bar_seconds_ > 0) {
      const uint64_t middle = (part.info.start_unix_ns + part.info.duration_ns / 2) / ns_per_second;
      more[time_label] = fmt::format("{}+{}", middle - middle % bar_seconds_, bar_seconds_);
    }
    merger.add(part, more);
  }

  [[noreturn]] void refuse_labels() const {
    if (values_seen_.empty())
      throw Error(
          fmt::format("{} holds no samples{}", subject_, selection_.labels.empty() ? "" : " with labels"), "",
          ExitStatus::NothingRecorded);
    std::vector<std::string> hints;
    for (const auto& [name, values] : values_seen_) {
      if (selection_.labels.contains(name))
        hints.push_back(fmt::format("{} is {}", name, fmt::join(values, " or ")));
    }
    const bool are_names_known = std::ranges::all_of(
        selection_.labels, [this](const auto& each) { return values_seen_.contains(each.first); });
    if (!are_names_known) {
      hints.clear();
      for (const auto& [name, values] : values_seen_) hints.push_back(name);
    }
    throw Error(fmt::format("no sample in {} has those labels", subject_),
                fmt::format("{}{}", are_names_known ? "here " : "the labels are ", fmt::join(hints, ", ")),
                ExitStatus::NothingRecorded);
  }

  void describe_whole(ProfileInfo& info) const {
    constexpr size_t max_named_programs = 3;
    std::set<std::string> hosts;
    for (const auto& [host, pid] : processes_) hosts.insert(host);
    if (hosts.size() > 1) info.figures[hosts_figure] = static_cast<double>(hosts.size());
    if (processes_.size() > 1) info.pid = 0;
    if (commands_.size() > 1) {
      info.command = commands_.size() > max_named_programs ? fmt::format("{} programs", commands_.size())
                                                           : fmt::to_string(fmt::join(commands_, ", "));
      info.program.clear();
    }
    if (files_ > 1) {
      info.figures[files_figure] = static_cast<double>(files_);
      info.exit_status.reset();
    }
    if (unreadable_ > 0)
      info.notes.push_back(count_of(static_cast<double>(unreadable_), "file") + " could not be read");
  }

  // Rates are by the time that anything was recorded in.
  static void cover(ProfileInfo& info, std::vector<Source> sources) {
    std::ranges::sort(sources, {}, [](const Source& each) { return each.about.start_unix_ns; });
    info.start_unix_ns = sources.front().about.start_unix_ns;
    info.duration_ns = 0;
    uint64_t end_ns = 0;
    for (const Source& source : sources) {
      const uint64_t start_ns = source.about.start_unix_ns == 0 ? end_ns : source.about.start_unix_ns;
      const uint64_t begin_ns = std::max(start_ns, end_ns);
      end_ns = std::max(end_ns, start_ns + source.about.duration_ns);
      info.duration_ns += end_ns - begin_ns;
    }
    if (info.start_unix_ns != 0 && end_ns - info.start_unix_ns > info.duration_ns + info.duration_ns / 10)
      info.notes.push_back(
          fmt::format("the files have gaps between them, which rates leave out; the last ends at {}",
                      format_utc(end_ns)));
  }

  const Selection& selection_;
  const ReadOptions& options_;
  std::string subject_;
  uint64_t bar_seconds_ = 0;
  size_t files_ = 0;
  size_t unreadable_ = 0;
  std::string value_type_;
  std::set<std::pair<std::string, uint32_t>> processes_;  // With their hosts.
  std::set<std::string> commands_;
  std::map<std::string, std::set<std::string>> values_seen_;
};

}  // namespace

bool has_chosen_labels(const Labels& labels, const LabelChoice& choice) {
  return std::ranges::all_of(choice, [&](const auto& wanted) {
    const auto own = labels.find(wanted.first);
    const auto [first, last] = choice.equal_range(wanted.first);
    return own != labels.end() &&
           std::any_of(first, last, [&](const auto& each) { return each.second == own->second; });
  });
}

Profile read_collection(const std::vector<std::string>& paths, const Selection& selection,
                        const ReadOptions& options) {
  std::vector<Source> sources = list_sources(paths);
  const bool is_one_file = sources.size() == 1 && !sources.front().is_in_folder;
  if (is_one_file && !selection.from_unix_ns && !selection.to_unix_ns && selection.labels.empty()) {
    Profile profile = read_recording(sources.front().path, options);
    if (profile.samples().empty())
      throw Error(fmt::format("{} holds no samples", paths.front()),
                  "record again while the program is busy");
    return profile;
  }
  return Collector(selection, options, paths.size() == 1 ? paths.front() : "what was named")
      .collect(std::move(sources));
}

}  // namespace clrprobe
