#include "record/events/site_probes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "kernel/traced_fetch.h"

namespace clrprobe {
namespace {

constexpr size_t guid_bytes = 16;

// The strings of an event share the room that a sample has.
size_t captured_bytes(const std::vector<SiteField>& fields, FieldType type) {
  if (type == FieldType::Guid) return guid_bytes;
  if (type != FieldType::Utf16) return 0;
  const size_t strings =
      std::ranges::count(fields, type, [](const SiteField& each) { return each.field.type; });
  return std::min<size_t>(MAX_CAPTURE_BYTES, (MAX_DATA_BYTES - MAX_FETCHES * guid_bytes) / strings / 8 * 8);
}

std::string captured_string(Bytes bytes) {
  std::u16string text(bytes.size() / 2, u'\0');
  std::memcpy(text.data(), bytes.data(), 2 * text.size());
  const size_t end = text.find(u'\0');
  return end == std::u16string::npos ? to_utf8(text) + "[cut]" : to_utf8(text.substr(0, end));
}

std::string captured_guid(Bytes bytes) {
  ByteReader reader(bytes);
  const auto first = reader.read<uint32_t>();
  const auto second = reader.read<uint16_t>();
  const auto third = reader.read<uint16_t>();
  const Bytes fourth = reader.take(2);
  return fmt::format("{:08x}-{:04x}-{:04x}-{:02x}-{:02x}", first, second, third, fmt::join(fourth, ""),
                     fmt::join(reader.take(6), ""));
}

// The bits of a register beyond the size of its argument are undefined.
FieldText number_text(std::string_view family, const EventField& field, uint64_t word) {
  const auto literal = [&](auto value) { return FieldText{field.name, fmt::to_string(value), true}; };
  switch (field.type) {
    case FieldType::I32:
      return literal(static_cast<int32_t>(word));
    case FieldType::Boolean:
      return literal(static_cast<uint32_t>(word) != 0);
    case FieldType::Identifier:
      return {field.name, fmt::format("{:#x}", word)};
    case FieldType::Flags:
      return {field.name, fmt::format("{:#x}", static_cast<uint32_t>(word))};
    case FieldType::Double: {
      const auto value = std::bit_cast<double>(word);
      return {field.name, fmt::to_string(value), std::isfinite(value)};
    }
    case FieldType::U8:
      word = static_cast<uint8_t>(word);
      break;
    case FieldType::U16:
      word = static_cast<uint16_t>(word);
      break;
    case FieldType::U32:
      word = static_cast<uint32_t>(word);
      break;
    case FieldType::Generation:
      // The large and the pinned heap are generations 3 and 4, and from .NET 11 come as the kinds 1 and 2.
      word = static_cast<uint32_t>(word);
      if (word > 2) word -= 2;
      break;
    default:
      break;
  }
  const std::string_view name = enumerator_name(family, field.name, word);
  return name.empty() ? literal(word) : FieldText{field.name, std::string(name)};
}

}  // namespace

Fetch fetch_of_source(const Process& process, const ElfModule& module, const ValueSource& source) {
  std::optional<Fetch> fetch = fetch_of(process, module, source.start);
  if (!fetch)
    throw Error(fmt::format("cannot find the runtime's thread-local storage in process {}", process.pid()));
  for (const int64_t offset : source.loads) fetch = fetch->load(offset);
  return fetch->plus(source.offset);
}

ProbeId SiteProbes::add(const EventSite& site, bool wants_stack,
                        std::function<void(const Sample&)> on_sample) {
  Probe probe{.wants_stack = wants_stack, .on_sample = std::move(on_sample)};
  for (const auto& [field, source] : site.fields) {
    const Fetch fetch = fetch_of_source(channel_.target().process(), *site.module, source);
    probe.fetches.push_back(fetch.capture(captured_bytes(site.fields, field.type)));
  }
  const ProbeId id = channel_.define(std::move(probe));
  add(*site.module, site.address, id);
  return id;
}

void SiteProbes::add(const ElfModule& module, uint64_t address, ProbeId probe) {
  auto same_module = std::ranges::find_if(sites_, [&](const auto& entry) { return entry.first == &module; });
  if (same_module == sites_.end()) same_module = sites_.insert(sites_.end(), {&module, {}});
  same_module->second.push_back({address, probe});
}

void SiteProbes::prepare() {
  // Every site is checked before any is probed.
  uprobes_.reserve(sites_.size());
  for (const auto& [module, sites] : sites_) uprobes_.push_back(&channel_.uprobes(*module, sites, program_));
  // Reading a module's symbols and unwind tables takes a while, and until then every stack is sent whole.
  for (const auto& [module, sites] : sites_) {
    const CodeAddress site{module->bias() + sites.front().address};
    channel_.target().symbolizer().code_at(site);
    channel_.target().symbolizer().rule_at(site);
  }
}

void SiteProbes::attach() {
  if (uprobes_.empty()) prepare();
  for (Uprobes* each : uprobes_) each->attach();
}

double SiteProbes::hit_cost_ns(const TrapCost& trap) const {
  double sum = 0;
  double count = 0;
  for (const auto& [module, sites] : sites_) {
    for (const ProbeSite& site : sites) sum += trap.nanoseconds_at(*module, site.address);
    count += static_cast<double>(sites.size());
  }
  return cost_of_hit(sum / std::max(count, 1.0));
}

void SiteProbes::detach() {
  for (Uprobes* each : uprobes_) each->detach();
}

std::vector<FieldText> decode_payload(Channel& channel, std::string_view family,
                                      const std::vector<SiteField>& fields, const Sample& sample) {
  std::vector<FieldText> payload;
  ByteReader data(sample.data);
  for (size_t i = 0; i < std::min(fields.size(), sample.values.size()); ++i) {
    const EventField& field = fields[i].field;
    const Bytes captured = data.take(captured_bytes(fields, field.type));
    if (field.type == FieldType::Utf16) {
      payload.push_back({field.name, captured_string(captured)});
    } else if (field.type == FieldType::Guid) {
      payload.push_back({field.name, captured_guid(captured)});
    } else if (field.type == FieldType::TypeHandle) {
      const FrameId type = channel.types().at(sample.values[i], sample).frame;
      payload.push_back({field.name, channel.table().frame(type).name});
    } else {
      payload.push_back(number_text(family, field, sample.values[i]));
    }
  }
  return payload;
}

}  // namespace clrprobe
