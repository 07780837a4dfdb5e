#include <protozero/pbf_builder.hpp>

#include <map>

#include "base/text.h"
#include "profile/views.h"
#include "report/files/gzip.h"
#include "report/numbers.h"
#include "report/pprof/other_view.h"
#include "report/pprof/schema.h"
#include "report/writers.h"

namespace clrprobe {
namespace pprof {
namespace {

using protozero::pbf_builder;

// A protobuf message is just its fields one after another, in any order, so each goes out as it is made.
class Writer {
 public:
  Writer(const Profile& profile, Stacks shown, bool is_plain, Sink& out)
      : profile_(profile),
        kind_(traits_of(profile.info.kind)),
        shown_(shown),
        is_plain_(is_plain),
        out_(out),
        frame_ids_(profile.frame_count()) {
    string_id("");
  }

  void write() {
    if (has_counts()) write_value_type(ProfileField::SampleType, kind_.pprof_count_type, Unit::Count);
    write_value_type(ProfileField::SampleType, value_type_of(profile_.info), kind_.unit);
    // Pyroscope knows a memory profile by the period's name that Go gives it.
    write_value_type(ProfileField::PeriodType,
                     is_plain_ && kind_.unit == Unit::Size ? "space" : value_type_of(profile_.info),
                     kind_.unit);
    write_number(ProfileField::Period, period());
    write_number(ProfileField::DefaultSampleType, string_id(value_type_of(profile_.info)));
    write_number(ProfileField::TimeNanos, profile_.info.start_unix_ns);
    write_number(ProfileField::DurationNanos, profile_.info.duration_ns);
    write_comments();
    // pprof shows the first mapping as the program's name.
    mapping_id(profile_.info.command.substr(0, profile_.info.command.find(' ')));
    for (FrameId id = 0; id < profile_.frame_count(); ++id) {
      const Frame& frame = profile_.frame(id);
      if (has_location(frame)) frame.is_in(shown_) ? write_location(id) : write_frame_comment(id);
    }
    for (const auto* sample : profile_.ordered_samples()) write_sample(sample->first, sample->second);
  }

 private:
  bool has_location(const Frame& frame) const { return frame.kind != FrameKind::Type || is_plain_; }
  bool has_counts() const { return !kind_.pprof_count_type.empty() && profile_.info.sample_type.empty(); }

  // Values are already scaled up from their samples, so only the CPU timer has a period left to state.
  uint64_t period() const {
    const Amount total = profile_.total();
    return profile_.info.kind == ProfileKind::Cpu && total.count > 0 ? std::llround(total.value / total.count)
                                                                     : 1;
  }

  void write_bytes(ProfileField field, const std::string& bytes) {
    std::string encoded;
    pbf_builder<ProfileField>(encoded).add_bytes(field, bytes);
    out_.write(encoded);
  }

  void write_number(ProfileField field, uint64_t number) {
    std::string encoded;
    pbf_builder<ProfileField>(encoded).add_uint64(field, number);
    out_.write(encoded);
  }

  template <typename Field>
  static std::string message_of(std::initializer_list<std::pair<Field, uint64_t>> numbers) {
    std::string encoded;
    pbf_builder<Field> message(encoded);
    for (const auto& [field, number] : numbers) {
      if (number != 0) message.add_uint64(field, number);
    }
    return encoded;
  }

  uint64_t string_id(std::string_view text) {
    const auto [it, is_new] = strings_.try_emplace(printable(text), strings_.size());
    if (is_new) write_bytes(ProfileField::String, it->first);
    return it->second;
  }

  void write_value_type(ProfileField field, std::string_view type, Unit unit) {
    write_bytes(field, message_of<ValueTypeField>({{ValueTypeField::Type, string_id(type)},
                                                   {ValueTypeField::Unit, string_id(name_of(unit))}}));
  }

  void write_comments() {
    const auto comment = [&](std::string_view key, const auto& value) {
      write_number(ProfileField::Comment, string_id(fmt::format("{}{}={}", comment_prefix, key, value)));
    };
    const ProfileInfo& info = profile_.info;
    comment("kind", kind_.name);
    comment("pid", info.pid);
    comment("command", info.command);
    if (!info.program.empty()) comment("program", info.program);
    comment("runtime", info.runtime);
    comment("route", info.route);
    if (shown_ == Stacks::Logical && has_logical_stacks(info)) comment("stacks", "logical");
    if (!info.why_physical.empty()) comment("why_physical", info.why_physical);
    if (info.frame_kinds_guessed) comment("frame_kinds", "guessed");
    for (const auto& [name, value] : info.figures)
      comment(std::string(figure_prefix) + name, fmt::format("{:.0f}", value));
    if (info.cost_ns > 0) comment("cost_ns", info.cost_ns);
    if (info.is_total_counted) comment("total", "counted");
    if (info.are_lines_implied) comment("lines", "implied");
    if (info.exit_status) comment("exit_status", *info.exit_status);
    for (const auto& [name, facts] : info.assemblies)
      comment("assembly", fmt::format("{} {} {}", facts.is_own ? "own" : "library",
                                      facts.has_pdb ? "pdb" : "no-pdb", name));
    for (const std::string& pattern : info.mine) comment("mine", pattern);
    if (info.decimals > 0) comment("decimals", info.decimals);
    for (const auto& [name, field] : quality_fields) comment(name, info.quality.*field);
    for (const std::string& note : info.notes) comment("note", note);
  }

  void write_frame_comment(FrameId id) {
    const std::string description = describe_frame(profile_.frame(id));
    frame_ids_[id] = frame_id_of(description);
    write_number(ProfileField::Comment, string_id(std::string(frame_comment_prefix) + description));
  }

  uint64_t mapping_id(const std::string& name) {
    const auto [it, is_new] = mappings_.try_emplace(name, mappings_.size() + 1);
    if (!is_new) return it->second;
    // The three flags keep pprof from looking for a file of this name. Addresses, which here are IL offsets,
    // must lie within their mapping.
    write_bytes(ProfileField::Mapping,
                message_of<MappingField>({{MappingField::Id, it->second},
                                          {MappingField::MemoryLimit, uint64_t{1} << 32},
                                          {MappingField::Filename, string_id(name)},
                                          {MappingField::HasFunctions, 1},
                                          {MappingField::HasFilenames, 1},
                                          {MappingField::HasLineNumbers, 1}}));
    return it->second;
  }

  uint64_t function_id(const Frame& frame) {
    const std::pair key(string_id(frame.is_inferred ? frame.name + inferred_mark : frame.name),
                        string_id(frame.file));
    const auto [it, is_new] = functions_.try_emplace(key, functions_.size() + 1);
    // No system name: if it equalled the name, pprof would take List<T> for C++ and drop the <T>.
    if (is_new) {
      write_bytes(ProfileField::Function, message_of<FunctionField>({{FunctionField::Id, it->second},
                                                                     {FunctionField::Name, key.first},
                                                                     {FunctionField::Filename, key.second}}));
    }
    return it->second;
  }

  void write_location(FrameId id) {
    const Frame& frame = profile_.frame(id);
    std::string location = message_of<LocationField>(
        {{LocationField::Id, id + 1},
         {LocationField::MappingId, mapping_id(fmt::format("{} [{}]", frame.module, name_of(frame.kind)))},
         {LocationField::Address, frame.il_offset + int64_t{1}}});
    pbf_builder<LocationField>(location).add_message(
        LocationField::Line,
        message_of<LineField>({{LineField::FunctionId, function_id(frame)}, {LineField::Line, frame.line}}));
    write_bytes(ProfileField::Location, location);
  }

  void write_sample(const SampleKey& key, const Amount& amount) {
    std::string encoded;
    pbf_builder<SampleField> sample(encoded);
    const auto label = [&](std::string_view name, std::string_view text) {
      sample.add_message(SampleField::Label, message_of<LabelField>({{LabelField::Key, string_id(name)},
                                                                     {LabelField::Text, string_id(text)}}));
    };
    std::vector<uint64_t> locations;
    for (StackId stack = key.stack; stack != empty_stack; stack = profile_.caller(stack)) {
      const Frame& frame = profile_.frame(profile_.leaf(stack));
      if (!frame.is_in(shown_)) continue;
      if (has_location(frame)) {
        locations.push_back(profile_.leaf(stack) + 1);
      } else if (stack == key.stack) {
        label(type_label, frame_label(frame));
      }
    }
    sample.add_packed_uint64(SampleField::LocationId, locations.begin(), locations.end());
    // pprof has only integers.
    const double whole = std::pow(10, profile_.info.decimals);
    const std::array values{round_count_(amount.count * whole), round_value_(amount.value * whole)};
    sample.add_packed_int64(SampleField::Value, values.begin() + (has_counts() ? 0 : 1), values.end());

    const Thread& thread = profile_.thread(key.thread);
    if (!thread.name.empty()) label(thread_name_label, thread.name);
    if (thread.tid != 0) label(thread_id_label, std::to_string(thread.tid));
    if (key.heap != Heap::Normal) label(heap_label, name_of(key.heap));
    if (const std::string other = other_view_of(profile_, key.stack, shown_, frame_ids_); !other.empty())
      label(other_view_label, other);
    for (const auto& [name, value] : profile_.labels(key.labels)) label(name, value);
    if (const uint64_t deviation = std::llround(std::sqrt(amount.variance + amount.variance_of_draws()));
        deviation > 0 && !is_plain_) {
      if (amount.variance_of_draws() > 0)
        label(draws_label, fmt::format("{:.0f}", fmt::join(amount.errors, ",")));
      sample.add_message(SampleField::Label,
                         message_of<LabelField>({{LabelField::Key, string_id(deviation_label)},
                                                 {LabelField::Number, deviation},
                                                 {LabelField::NumberUnit, string_id(name_of(kind_.unit))}}));
    }
    write_bytes(ProfileField::Sample, encoded);
  }

  const Profile& profile_;
  const KindTraits& kind_;
  Stacks shown_;
  bool is_plain_;
  Sink& out_;
  std::vector<std::string> frame_ids_;  // Of those of the other view.
  std::unordered_map<std::string, uint64_t> strings_;
  std::unordered_map<std::string, uint64_t> mappings_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;
  CarryingRounder round_count_;
  CarryingRounder round_value_;
};

}  // namespace
}  // namespace pprof

void write_pprof(const Profile& profile, Sink& out, Stacks shown) {
  GzipSink compressed(out);
  pprof::Writer(profile, shown, false, compressed).write();
  compressed.finish();
}

void write_plain_pprof(const Profile& profile, Sink& out) {
  GzipSink compressed(out);
  pprof::Writer(profile, Stacks::Logical, true, compressed).write();
  compressed.finish();
}

}  // namespace clrprobe
