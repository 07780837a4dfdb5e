#include "runtime/naming/precompiled_code.h"

#include <algorithm>

namespace clrprobe {
namespace {

constexpr uint32_t max_funclets = 512;
constexpr size_t ready_to_run_info_words = 0x400 / 8;

}  // namespace

PrecompiledCode::PrecompiledCode(const RuntimeMemory& runtime)
    : runtime_(runtime),
      path_{runtime.layout.module_ready_to_run, runtime.layout.ready_to_run_composite,
            runtime.layout.ready_to_run_entry_buckets} {}

const ReadyToRunImage* PrecompiledCode::image_of(const CodeRange& range) {
  constexpr size_t max_images = 4096;
  if (images_.size() > max_images) images_.clear();
  auto [entry, is_new] = images_.try_emplace(range.begin);
  if (is_new) {
    const auto file = PeImage::open(runtime_.memory, range.begin, PeImage::Form::LaidOut);
    if (file) entry->second = ReadyToRunImage::open(*file);
  }
  if (!entry->second) return nullptr;
  confirm_path(range, *entry->second);
  return &*entry->second;
}

EntryPointMap PrecompiledCode::map_of(const CodeRange& range) const {
  const uint64_t own = runtime_.pointer(range.owner, path_.info);
  const uint64_t info =
      path_.composite == RuntimeLayout::absent ? own : runtime_.pointer(own, path_.composite);
  return {runtime_, runtime_.pointer(info, path_.buckets)};
}

bool PrecompiledCode::path_leads_to_map(const CodeRange& range, const ReadyToRunImage& image) const {
  const EntryPointMap map = map_of(range);
  const std::vector<uint64_t> keys = map.entry_points();
  if (keys.empty()) return false;
  const RuntimeFunctions functions{image.runtime_functions, runtime_.memory, range.begin};
  const auto index = functions.find(keys.front() - range.begin);
  return index && range.begin + functions.at(*index).begin == keys.front() &&
         map.method_at(keys.front()) != 0;
}

// The three offsets move with nearly every version. Until they have led to one image's map, a failure
// starts a search: a ReadyToRunInfo is known by its pointer to the image's runtime functions.
void PrecompiledCode::confirm_path(const CodeRange& range, const ReadyToRunImage& image) {
  if (path_confirmed_ || image.runtime_functions.empty()) return;
  path_confirmed_ = path_leads_to_map(range, image);
  if (path_confirmed_ || searches_left_ == 0) return;
  --searches_left_;
  const MapPath expected = path_;
  const auto fields = runtime_.array<uint64_t>(range.owner, RuntimeMemory::module_words);
  for (size_t word = 0; word < fields.size() && !path_confirmed_; ++word) {
    path_.info = 8 * word;
    path_confirmed_ = search_info(range, image, fields[word]);
  }
  if (!path_confirmed_) path_ = expected;
}

bool PrecompiledCode::search_info(const CodeRange& range, const ReadyToRunImage& image, uint64_t info) {
  const auto is_info = [&](uint64_t candidate) {
    return std::ranges::count(runtime_.array<uint64_t>(candidate, 32), image.runtime_functions.address()) > 0;
  };
  if (!is_info(info)) return false;
  // Outside a composite image, the structure points at itself.
  const auto fields = runtime_.array<uint64_t>(info, 16);
  const auto composite = std::ranges::find_if(fields, is_info);
  path_.composite = composite == fields.end() ? RuntimeLayout::absent : 8 * (composite - fields.begin());
  for (path_.buckets = 0; path_.buckets < 8 * ready_to_run_info_words; path_.buckets += 8) {
    if (path_leads_to_map(range, image)) return true;
  }
  return false;
}

// Funclets are not in the map. They follow their method without a gap.
bool PrecompiledCode::find_method(const CodeRange& range, const ReadyToRunImage& image, uint32_t index,
                                  CodeBody& body) const {
  const RuntimeFunctions functions{image.runtime_functions, runtime_.memory, range.begin};
  const EntryPointMap map = map_of(range);
  uint32_t first = index;
  while ((body.method = map.method_at(range.begin + functions.at(first).begin)) == 0) {
    if (first == 0 || index - first == max_funclets ||
        functions.at(first - 1).end != functions.at(first).begin) {
      return false;
    }
    --first;
  }
  body.start = range.begin + functions.at(first).begin;
  body.funclet = first != index;
  body.debug_info = image.debug_info_of(first);

  // Only at a method's alignment can the next function be another's.
  uint32_t last = index;
  for (; last - index < max_funclets; ++last) {
    const RuntimeFunction next = functions.at(last + 1);
    if (next.begin != functions.at(last).end) break;
    const bool is_method =
        map.method_at(range.begin + next.begin) != 0 || !image.debug_info_of(last + 1).empty();
    if (next.begin % arch::method_alignment == 0 && is_method) break;
  }
  body.size = range.begin + functions.at(last).end - body.start;
  return true;
}

std::optional<CodeBody> PrecompiledCode::body_at(const CodeRange& range, uint64_t address) {
  const ReadyToRunImage* image = image_of(range);
  if (!image) return std::nullopt;
  const RuntimeFunctions functions{image->runtime_functions, runtime_.memory, range.begin};
  const auto index = functions.find(address - range.begin);
  if (!index) return CodeBody{.stub = StubKind::ReadyToRunThunk, .precompiled = true};

  const RuntimeFunction function = functions.at(*index);
  CodeBody body{.precompiled = true, .base = range.begin, .function = function};
  const auto hot_index = image->hot_function_of(*index);
  if (!find_method(range, *image, hot_index.value_or(*index), body) || hot_index) {
    body.start = range.begin + function.begin;
    body.size = function.end - function.begin;
    body.debug_info = {};
  }
  return body;
}

void PrecompiledCode::add_methods(const CodeRange& range, std::vector<CodeBody>& bodies) {
  if (!image_of(range)) return;
  const EntryPointMap map = map_of(range);
  for (const uint64_t start : map.entry_points())
    bodies.push_back({.method = map.method_at(start), .start = start});
}

std::vector<uint64_t> PrecompiledCode::entry_points(const CodeRange& range) {
  return image_of(range) ? map_of(range).entry_points() : std::vector<uint64_t>();
}

}  // namespace clrprobe
