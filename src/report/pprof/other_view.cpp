#include "report/pprof/other_view.h"

#include <fmt/format.h>
#include <zlib.h>

#include "base/text.h"
#include "profile/kinds.h"
#include "report/json/json.h"

namespace clrprobe::pprof {

std::string describe_frame(const Frame& frame) {
  return json_text(Json::array({frame.name, name_of(frame.kind), frame.module, frame.file, frame.line,
                                frame.il_offset, frame.is_inferred}));
}

std::string frame_id_of(std::string_view description) {
  const auto* bytes = reinterpret_cast<const Bytef*>(description.data());
  return fmt::format("{:08x}{:04x}", crc32_z(0, bytes, description.size()),
                     adler32_z(1, bytes, description.size()) >> 16);
}

std::string other_view_of(const StackTable& table, StackId stack, Stacks shown,
                          const std::vector<std::string>& ids) {
  std::string label;
  bool differs = false;
  char running = 0;
  size_t count = 0;
  const auto end_run = [&] {
    if (count > 0) label += fmt::format("{}{} ", running, std::exchange(count, 0));
  };
  for (const FrameId id : table.frames_from_root(stack)) {
    const Frame& frame = table.frame(id);
    if (frame.kind == FrameKind::Type) continue;
    const char step = !frame.only_in ? '=' : frame.only_in == shown ? '-' : '+';
    differs |= step != '=';
    if (step != running) end_run();
    running = step;
    if (step == '+') {
      label += '+' + ids[id] + ' ';
    } else {
      ++count;
    }
  }
  end_run();
  return differs ? std::string(trim(label)) : "";
}

std::optional<FrameId> OtherViewReader::added_frame(StackTable& table, const std::string& id, Stacks view) {
  if (const auto known = added_.find(id); known != added_.end()) return known->second;
  const auto description = descriptions_.find(id);
  constexpr size_t max_description_bytes = 64 << 10;
  if (description == descriptions_.end() || description->second.size() > max_description_bytes)
    return std::nullopt;
  try {
    const Json fields = Json::parse(description->second);
    const auto kind = enum_named<FrameKind>(frame_kind_names, fields.at(1).get<std::string>());
    if (!kind || kind == FrameKind::Type) return std::nullopt;
    return added_[id] = table.intern(Frame{fields.at(0), *kind, fields.at(2), fields.at(3), fields.at(4),
                                           fields.at(5), fields.at(6), view});
  } catch (const Json::exception&) {
    descriptions_.erase(description);
    return std::nullopt;
  }
}

std::optional<std::vector<FrameId>> OtherViewReader::weave(StackTable& table,
                                                           const std::vector<FrameId>& shown_frames,
                                                           Stacks shown, std::string_view label) {
  std::vector<FrameId> frames;
  size_t next = 0;
  for (const std::string_view step : split(label, ' ')) {
    if (step.front() == '+') {
      const auto frame = added_frame(table, std::string(step.substr(1)),
                                     shown == Stacks::Physical ? Stacks::Logical : Stacks::Physical);
      if (!frame) return std::nullopt;
      frames.push_back(*frame);
      continue;
    }
    const uint64_t count = parse_unsigned(step.substr(1)).value_or(UINT64_MAX);
    if (count > shown_frames.size() - next) return std::nullopt;
    for (const size_t end = next + count; next < end; ++next) {
      frames.push_back(shown_frames[next]);
      if (step.front() == '=') continue;
      const auto [variant, is_new] = left_out_.try_emplace(frames.back());
      if (is_new) {
        Frame frame = table.frame(frames.back());
        frame.only_in = shown;
        variant->second = table.intern(frame);
      }
      frames.back() = variant->second;
    }
  }
  return next == shown_frames.size() ? std::optional(frames) : std::nullopt;
}

}  // namespace clrprobe::pprof
