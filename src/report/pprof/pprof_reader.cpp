#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <protozero/pbf_message.hpp>

#include "base/error.h"
#include "base/text.h"
#include "profile/kinds.h"
#include "profile/ownership.h"
#include "report/pprof/other_view.h"
#include "report/pprof/schema.h"
#include "report/readers.h"

namespace clrprobe {
namespace pprof {
namespace {

using protozero::pbf_wire_type;

// Entries refer to each other by id, so a small file can stand for any amount of work and text.
constexpr size_t max_entries = 10'000'000;
constexpr size_t max_expanded_bytes = 2 * max_recording_bytes;

[[noreturn]] void refuse(std::string_view fault) {
  throw Error(fmt::format("it is neither folded stacks nor a whole pprof profile ({})", fault),
              "give a file saved with -o FILE.pb.gz or -o FILE.folded; if it is one, copy it again");
}

// Calls on_number(field, value) for each varint and on_bytes(field, bytes) for each string or message.
template <typename Field, typename OnNumber, typename OnBytes>
void visit_fields(std::string_view message, OnNumber on_number, OnBytes on_bytes) {
  protozero::pbf_message<Field> reader(message.data(), message.size());
  while (reader.next()) {
    const Field field = reader.tag();
    if (reader.wire_type() == pbf_wire_type::varint) {
      on_number(field, reader.get_uint64());
    } else if (reader.wire_type() == pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      on_bytes(field, std::string_view(view.data(), view.size()));
    } else {
      reader.skip();
    }
  }
}

// The integer fields of a small message; an absent one is 0.
template <typename Field>
class Numbers {
 public:
  explicit Numbers(std::string_view message) {
    const auto keep = [&](Field field, uint64_t value) {
      if (static_cast<size_t>(field) < values_.size()) values_[static_cast<size_t>(field)] = value;
    };
    visit_fields<Field>(message, keep, [](Field, std::string_view) {});
  }
  uint64_t operator[](Field field) const { return values_.at(static_cast<size_t>(field)); }

 private:
  std::array<uint64_t, 6> values_{};
};

// A repeated integer field may be packed or not.
void append_packed(std::string_view packed, std::vector<uint64_t>& numbers) {
  const char* const end = packed.data() + packed.size();
  for (const char* next = packed.data(); next != end;) {
    if (numbers.size() > max_entries) refuse("a list is longer than the limit");
    numbers.push_back(protozero::decode_varint(&next, end));
  }
}

class Reader {
 public:
  explicit Reader(const ReadOptions& options) : options_(options) {}

  Profile read(std::string_view bytes) {
    visit_fields<ProfileField>(
        bytes, [&](ProfileField field, uint64_t number) { index_number(field, number); },
        [&](ProfileField field, std::string_view entry) { index_entry(field, entry); });
    if (strings_.empty() || !strings_[0].empty() || sample_types_.empty())
      refuse("no strings or sample types");
    for (const uint64_t comment : comments_) read_comment(text(comment));
    profile_.info.frame_kinds_guessed |= !is_ours_;
    if (!text(drop_frames_).empty()) {
      profile_.info.notes.emplace_back(
          "the file has a drop_frames pattern; the frames that it would hide are shown");
    }
    choose_values();
    for (const std::string_view sample : samples_) read_sample(sample);
    mark_own_code(profile_);
    return std::move(profile_);
  }

 private:
  using Entries = std::unordered_map<uint64_t, std::string_view>;

  void index_number(ProfileField field, uint64_t number) {
    if (field == ProfileField::TimeNanos) profile_.info.start_unix_ns = std::max<int64_t>(number, 0);
    if (field == ProfileField::DurationNanos) profile_.info.duration_ns = std::max<int64_t>(number, 0);
    if (field == ProfileField::DefaultSampleType) default_type_ = number;
    if (field == ProfileField::DropFrames) drop_frames_ = number;
    if (field == ProfileField::Comment && comments_.size() < max_entries) comments_.push_back(number);
  }

  void index_entry(ProfileField field, std::string_view entry) {
    if (++entry_count_ > max_entries) refuse(fmt::format("more than the limit of {} entries", max_entries));
    if (field == ProfileField::SampleType) sample_types_.push_back(entry);
    if (field == ProfileField::Sample) samples_.push_back(entry);
    if (field == ProfileField::String) strings_.push_back(entry);
    if (field == ProfileField::Comment) append_packed(entry, comments_);
    if (field == ProfileField::Mapping) mappings_[Numbers<MappingField>(entry)[MappingField::Id]] = entry;
    if (field == ProfileField::Location) locations_[Numbers<LocationField>(entry)[LocationField::Id]] = entry;
    if (field == ProfileField::Function) functions_[Numbers<FunctionField>(entry)[FunctionField::Id]] = entry;
  }

  void spend(size_t bytes) {
    expanded_bytes_ += bytes;
    if (expanded_bytes_ > max_expanded_bytes) refuse("its names and stacks expand past the limit of 1 GB");
  }

  std::string_view text(uint64_t id) {
    if (id >= strings_.size()) refuse("a string is missing");
    spend(strings_[id].size());
    return strings_[id];
  }

  std::string_view entry_with_id(const Entries& entries, uint64_t id) {
    const auto it = entries.find(id);
    if (it == entries.end()) refuse("a location, function or mapping is missing");
    spend(it->second.size());
    return it->second;
  }

  void read_comment(std::string_view comment) {
    if (comment.starts_with(frame_comment_prefix))
      return other_view_.add_frame(comment.substr(frame_comment_prefix.size()));
    const size_t equals = comment.find('=');
    if (!comment.starts_with(comment_prefix) || equals == std::string::npos) return;
    const std::string_view key = comment.substr(0, equals).substr(comment_prefix.size());
    const std::string_view value = comment.substr(equals + 1);
    ProfileInfo& info = profile_.info;
    if (key == "kind") is_ours_ = true;
    if (key == "kind") stated_kind_ = value;
    if (int64_t number = 0; key.starts_with(figure_prefix) &&
                            std::from_chars(value.begin(), value.end(), number).ec == std::errc())
      info.figures[std::string(key.substr(figure_prefix.size()))] = static_cast<double>(number);
    if (key == "pid") info.pid = parse_unsigned(value).value_or(0);
    if (key == "command") info.command = value;
    if (key == "program") info.program = value;
    if (key == "runtime") info.runtime = value;
    if (key == "route") info.route = value;
    if (key == "stacks" && value == "logical") shown_ = Stacks::Logical;
    if (key == "why_physical") info.why_physical = value;
    if (key == "frame_kinds") info.frame_kinds_guessed = true;
    if (key == "note") info.notes.emplace_back(value);
    if (key == "cost_ns") info.cost_ns = parse_unsigned(value).value_or(0);
    if (key == "total") info.is_total_counted = value == "counted";
    if (key == "lines") info.are_lines_implied = value == "implied" && !options_.lines;
    if (key == "exit_status") info.exit_status = static_cast<uint8_t>(parse_unsigned(value).value_or(1));
    if (key == "mine" && info.mine.size() < max_mine_patterns) info.mine.emplace_back(value);
    if (const size_t name = value.find("pdb "); key == "assembly" && name != std::string::npos)
      info.assemblies[std::string(value.substr(name + 4))] = {value.starts_with("own "),
                                                              !value.substr(0, name).ends_with("no-")};
    if (key == "decimals")
      info.decimals = std::min<uint64_t>(parse_unsigned(value).value_or(0), max_decimals);
    for (const auto& [name, field] : quality_fields) {
      if (key == name) info.quality.*field += parse_unsigned(value).value_or(0);
    }
  }

  std::vector<bool> columns_with_data() const {
    std::vector<bool> has_data(sample_types_.size());
    std::vector<uint64_t> values;
    for (const std::string_view sample : samples_) {
      values.clear();
      visit_fields<SampleField>(
          sample,
          [&](SampleField field, uint64_t number) {
            if (field == SampleField::Value && values.size() < has_data.size()) values.push_back(number);
          },
          [&](SampleField field, std::string_view bytes) {
            if (field == SampleField::Value) append_packed(bytes, values);
          });
      for (size_t column = 0; column < std::min(values.size(), has_data.size()); ++column) {
        if (values[column] != 0) has_data[column] = true;
      }
    }
    return has_data;
  }

  void choose_values() {
    std::vector<std::string_view> names;
    names.reserve(sample_types_.size());
    for (const auto type : sample_types_)
      names.push_back(text(Numbers<ValueTypeField>(type)[ValueTypeField::Type]));
    const auto column_of = [&](std::string_view name) -> size_t {
      return name.empty() ? names.size() : std::find(names.begin(), names.end(), name) - names.begin();
    };
    value_column_ = column_of(options_.sample_type.empty() ? text(default_type_) : options_.sample_type);
    if (value_column_ == names.size() && !options_.sample_type.empty()) {
      throw Error(fmt::format("it has no sample type '{}'", options_.sample_type),
                  fmt::format("give --sample-type one of: {}", fmt::join(names, ", ")), ExitStatus::Usage);
    }
    const std::vector<bool> has_data = columns_with_data();
    std::vector<std::string_view> with_data;
    for (size_t column = 0; column < names.size(); ++column) {
      if (has_data[column]) with_data.push_back(names[column]);
    }
    // With no default, pprof takes the last.
    if (value_column_ == names.size())
      value_column_ = with_data.empty() ? names.size() - 1 : column_of(with_data.back());
    value_column_ = std::min(value_column_, names.size() - 1);
    if (!is_ours_ && !has_data[value_column_] && !with_data.empty()) {
      throw Error(fmt::format("its sample type '{}' is 0 throughout", names[value_column_]),
                  fmt::format("give --sample-type one of: {}", fmt::join(with_data, ", ")),
                  ExitStatus::NothingRecorded);
    }
    const Unit unit =
        read_unit(text(Numbers<ValueTypeField>(sample_types_[value_column_])[ValueTypeField::Unit]));

    for (const KindTraits& kind : kind_traits) {
      if (kind.pprof_value_type != names[value_column_] || kind.unit != unit) continue;
      // Other tools' heap profiles have this type too, and mean allocating stacks by it.
      if (kind.pprof_value_type == "inuse_space" && kind.name != stated_kind_) continue;
      profile_.info.kind = *profile_kind_named(kind.name);
      count_column_ = unit == Unit::Count ? value_column_ : column_of(kind.pprof_count_type);
      // Deviations are those of the value that a recording of ours is about.
      reads_deviations_ = is_ours_;
      return;
    }
    profile_.info.sample_type = names[value_column_];
    profile_.info.kind =
        std::array{ProfileKind::Alloc, ProfileKind::Cpu, ProfileKind::Events}.at(static_cast<size_t>(unit));
    count_column_ = unit == Unit::Count ? value_column_ : names.size();
  }

  Unit read_unit(std::string_view name) {
    for (const std::string_view time_unit : {"nanoseconds", "microseconds", "milliseconds", "seconds"}) {
      if (name == time_unit) return Unit::Nanoseconds;
      value_scale_ *= 1000;
    }
    value_scale_ = 1;
    return name == "bytes" ? Unit::Size : Unit::Count;
  }

  Frame read_frame(std::string_view line_entry, std::string_view mapping, uint64_t address) {
    const Numbers<LineField> line(line_entry);
    const Numbers<FunctionField> function(entry_with_id(functions_, line[LineField::FunctionId]));
    const uint64_t name = function[FunctionField::Name];
    Frame frame{std::string(text(name != 0 ? name : function[FunctionField::SystemName]))};
    spend(sizeof(Frame) + mapping.size());
    if (is_ours_ || options_.lines) {
      frame.file = text(function[FunctionField::Filename]);
      frame.line = line[LineField::Line];
    }
    // Our mappings are named "MODULE [KIND]".
    const size_t bracket = mapping.rfind(" [");
    if (!is_ours_ || bracket == std::string::npos || !mapping.ends_with(']')) {
      frame.module = base_name(mapping);
      frame.kind = guess_frame_kind(frame.name);
      return frame;
    }
    frame.module = mapping.substr(0, bracket);
    const std::string_view kind = mapping.substr(bracket + 2, mapping.size() - bracket - 3);
    frame.kind = enum_named<FrameKind>(frame_kind_names, kind).value_or(FrameKind::Native);
    frame.is_inferred = frame.name.ends_with(inferred_mark);
    if (frame.is_inferred) frame.name.resize(frame.name.rfind(inferred_mark));
    frame.il_offset = static_cast<int32_t>(address - 1);
    return frame;
  }

  // Leaf first; there are several where calls were inlined.
  const std::vector<FrameId>& frames_at(uint64_t location_id) {
    const auto [it, is_new] = frames_by_location_.try_emplace(location_id);
    std::vector<FrameId>& frames = it->second;
    if (!is_new) return frames;
    const std::string_view entry = entry_with_id(locations_, location_id);
    const Numbers<LocationField> location(entry);
    const uint64_t address = location[LocationField::Address];
    std::string_view mapping;
    if (const uint64_t id = location[LocationField::MappingId]; mappings_.contains(id)) {
      mapping = text(Numbers<MappingField>(entry_with_id(mappings_, id))[MappingField::Filename]);
    }
    visit_fields<LocationField>(
        entry, [](LocationField, uint64_t) {},
        [&](LocationField field, std::string_view line) {
          if (field == LocationField::Line)
            frames.push_back(profile_.intern(read_frame(line, mapping, address)));
        });
    if (frames.empty()) {
      frames.push_back(profile_.intern(
          Frame{fmt::format("{:#x}", address), FrameKind::Native, std::string(base_name(mapping))}));
    }
    return frames;
  }

  void read_label(std::string_view entry, SampleKey& key, Thread& thread, Labels& others, Amount& amount) {
    const Numbers<LabelField> label(entry);
    const std::string_view name = text(label[LabelField::Key]);
    const std::string_view value = text(label[LabelField::Text]);
    const auto number = static_cast<double>(label[LabelField::Number]);
    if (name == thread_name_label) {
      thread.name = value;
    } else if (name == thread_id_label) {
      thread.tid = parse_unsigned(value).value_or(label[LabelField::Number]);
    } else if (!is_ours_ || name == other_view_label) {
      return;
    } else if (name == heap_label) {
      key.heap = enum_named<Heap>(heap_names, value).value_or(Heap::Normal);
    } else if (name == deviation_label) {
      amount.variance = reads_deviations_ ? number * number : 0;
    } else if (name == draws_label) {
      const auto draws = split(value, ',');
      for (size_t i = 0; reads_deviations_ && i < std::min(draws.size(), amount.errors.size()); ++i) {
        int64_t draw = 0;
        std::from_chars(draws[i].begin(), draws[i].end(), draw);
        amount.errors[i] = static_cast<float>(draw);
      }
    } else if (name == type_label) {
      key.stack =
          push_within_limit(profile_, key.stack, profile_.intern(Frame{std::string(value), FrameKind::Type}));
    } else {
      spend(4 * sizeof(Labels::value_type));
      others.emplace(name, value);
    }
  }

  // From the root.
  std::vector<FrameId> read_stack(const std::vector<uint64_t>& locations,
                                  const std::vector<std::string_view>& labels) {
    std::vector<FrameId> stack;
    for (auto location = locations.rbegin(); location != locations.rend(); ++location) {
      const std::vector<FrameId>& frames = frames_at(*location);
      spend(frames.size() * sizeof(FrameId));
      stack.insert(stack.end(), frames.rbegin(), frames.rend());
    }
    for (const std::string_view entry : labels) {
      const Numbers<LabelField> label(entry);
      if (is_ours_ && text(label[LabelField::Key]) == other_view_label)
        return other_view_.weave(profile_, stack, shown_, text(label[LabelField::Text])).value_or(stack);
    }
    return stack;
  }

  void read_sample(std::string_view entry) {
    std::vector<uint64_t> locations;
    std::vector<uint64_t> values;
    std::vector<std::string_view> labels;
    visit_fields<SampleField>(
        entry,
        [&](SampleField field, uint64_t number) {
          if (field == SampleField::LocationId) locations.push_back(number);
          if (field == SampleField::Value) values.push_back(number);
          spend(sizeof(number));
        },
        [&](SampleField field, std::string_view bytes) {
          if (field == SampleField::LocationId) append_packed(bytes, locations);
          if (field == SampleField::Value) append_packed(bytes, values);
          if (field == SampleField::Label) labels.push_back(bytes);
          spend(sizeof(std::string_view));
        });
    if (values.size() != sample_types_.size()) refuse("a sample has the wrong number of values");
    if (static_cast<int64_t>(values[value_column_]) < 0) {
      throw Error("it has negative values, as the difference of two profiles does",
                  "compare the two originals with `clrprobe diff`");
    }
    const double whole = std::pow(10, profile_.info.decimals);
    Amount amount{static_cast<double>(values[value_column_]) * value_scale_ / whole};
    if (count_column_ < values.size()) amount.count = std::max<int64_t>(values[count_column_], 0) / whole;
    if (amount.value == 0 && amount.count == 0) return;

    SampleKey key;
    for (const FrameId frame : read_stack(locations, labels))
      key.stack = push_within_limit(profile_, key.stack, frame);
    Thread thread;
    Labels others;
    for (const std::string_view label : labels) read_label(label, key, thread, others, amount);
    amount.variance = std::max(amount.variance - amount.variance_of_draws(), 0.0);
    key.labels = profile_.intern(others);
    key.thread = profile_.intern(thread);
    profile_.add(key, amount);
  }

  const ReadOptions& options_;
  Profile profile_;
  std::vector<std::string_view> strings_;
  std::vector<std::string_view> sample_types_;
  std::vector<std::string_view> samples_;
  std::vector<uint64_t> comments_;
  Entries mappings_;
  Entries locations_;
  Entries functions_;
  std::unordered_map<uint64_t, std::vector<FrameId>> frames_by_location_;
  uint64_t default_type_ = 0;
  uint64_t drop_frames_ = 0;
  size_t entry_count_ = 0;
  size_t expanded_bytes_ = 0;
  size_t value_column_ = 0;
  size_t count_column_ = 0;  // Past the last column if there is none.
  double value_scale_ = 1;
  std::string_view stated_kind_;
  Stacks shown_ = Stacks::Physical;
  OtherViewReader other_view_;
  bool is_ours_ = false;
  bool reads_deviations_ = false;
};

}  // namespace
}  // namespace pprof

Profile parse_pprof(std::string_view uncompressed, const ReadOptions& options) {
  try {
    return pprof::Reader(options).read(uncompressed);
  } catch (const protozero::end_of_buffer_exception&) {
    pprof::refuse("it ends in the middle of a field");
  } catch (const protozero::exception&) {
    pprof::refuse("it is not protobuf");
  }
}

}  // namespace clrprobe
