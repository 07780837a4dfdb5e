#include "report/text/live_table.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "report/heading.h"
#include "report/numbers.h"
#include "report/text/table.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

// A target that generates code without end has no end of names.
constexpr size_t max_live_totals = 10'000;
constexpr size_t live_page_rows = 10;

std::pair<std::string, std::string> method_and_type(const Summary& summary, StackId stack) {
  const auto method = summary.method_of(stack);
  const auto type = summary.type_of(stack);
  return {method ? summary.label(*method) : "[no stack]", type ? summary.label(*type) : "[unknown]"};
}

size_t moved_by(LiveKey key, size_t position) {
  const size_t step = key == LiveKey::Up || key == LiveKey::Down ? 1 : live_page_rows;
  return key == LiveKey::Down || key == LiveKey::PageDown ? position + step
                                                          : position - std::min(step, position);
}

}  // namespace

void LiveTable::add(Profile interval) {
  const Summary summary(interval);
  for (const auto& [key, amount] : interval.samples())
    totals_[method_and_type(summary, key.stack)] += amount.value;
  while (totals_.size() > max_live_totals) {
    std::vector<double> values;
    values.reserve(totals_.size());
    for (const auto& [name, value] : totals_) values.push_back(value);
    const auto quartile = values.begin() + values.size() / 4;
    std::nth_element(values.begin(), quartile, values.end());
    std::erase_if(totals_, [&](const auto& total) { return total.second <= *quartile; });
  }
  for (const auto& [name, field] : quality_fields) quality_.*field += interval.info.quality.*field;
  window_.push_back(std::move(interval));
  if (window_.size() > window_intervals) window_.pop_front();
  if (!paused_ && opened_stacks_.empty()) take_snapshot();
}

void LiveTable::take_snapshot() {
  if (window_.empty()) return;
  shown_ = Profile();
  shown_.info = window_.back().info;
  shown_.info.start_unix_ns = window_.front().info.start_unix_ns;
  shown_.info.duration_ns = 0;
  shown_.info.quality = quality_;
  for (const Profile& interval : window_) {
    shown_.info.duration_ns += interval.info.duration_ns;
    const std::vector<StackId> stacks =
        shown_.copy_stacks(interval, [&](const Frame& frame) { return shown_.intern(frame); });
    for (const auto& [key, amount] : interval.samples()) shown_.add({stacks[key.stack], 0, key.heap}, amount);
  }
  shown_totals_ = totals_;
  rebuild_entries();
}

LiveTable::Name LiveTable::grouped(Name name) const {
  if (columns_ == Columns::Types) name.first.clear();
  if (columns_ == Columns::Methods) name.second.clear();
  return name;
}

void LiveTable::rebuild_entries() {
  const std::optional<Name> followed =
      selected_ > 0 ? std::optional(entries_.at(selected_).name) : std::nullopt;
  std::map<Name, Entry> by_name;
  for (const auto& [name, value] : shown_totals_) by_name[grouped(name)].total += value;
  const Summary summary(shown_);
  for (const auto& [key, amount] : shown_.samples())
    by_name[grouped(method_and_type(summary, key.stack))].recent += amount;

  entries_.clear();
  for (const auto& [name, entry] : by_name)
    entries_.push_back({name, entry.recent, std::max(entry.total, entry.recent.value)});
  const auto rank = [&](const Entry& entry) {
    if (sort_ == LiveKey::SortByRate) return std::pair(entry.recent.value, entry.total);
    if (sort_ == LiveKey::SortByObjects) return std::pair(entry.recent.count, entry.total);
    return std::pair(sort_ == LiveKey::SortByTotal ? entry.total : 0, 0.0);
  };
  std::stable_sort(entries_.begin(), entries_.end(),
                   [&](const Entry& a, const Entry& b) { return rank(a) > rank(b); });

  // Once the user has moved the cursor, it stays on its row as the order changes.
  const auto row = std::find_if(entries_.begin(), entries_.end(),
                                [&](const Entry& entry) { return entry.name == followed; });
  selected_ = row == entries_.end() ? 0 : row - entries_.begin();
}

void LiveTable::press(LiveKey key) {
  const bool shows_stacks = !opened_stacks_.empty();
  if (key <= LiveKey::PageDown) {
    if (shows_stacks) first_stack_line_ = moved_by(key, first_stack_line_);
    if (!shows_stacks && !entries_.empty())
      selected_ = std::min(moved_by(key, selected_), entries_.size() - 1);
  } else if (shows_stacks) {
    if (key == LiveKey::Back || key == LiveKey::Open) opened_stacks_.clear();
  } else if (key == LiveKey::Open) {
    open_stacks();
  } else if (key == LiveKey::Pause) {
    paused_ = !paused_;
    if (!paused_) take_snapshot();
  } else if (key != LiveKey::Back) {
    if (key == LiveKey::Group) columns_ = static_cast<Columns>((static_cast<int>(columns_) + 1) % 3);
    if (key != LiveKey::Group) sort_ = key;
    selected_ = 0;
    rebuild_entries();
  }
}

void LiveTable::open_stacks() {
  if (entries_.empty()) return;
  const Name& name = entries_[selected_].name;
  const Summary summary(shown_);
  Profile row = shown_;
  std::erase_if(row.samples(), [&](const auto& sample) {
    return grouped(method_and_type(summary, sample.first.stack)) != name;
  });
  StringSink text;
  write_text_table(row, {Grouping::Stack}, text);
  opened_stacks_ = {{std::string(trim(fmt::format("{}  {}", name.first, name.second))), true}};
  for (const std::string_view line : split(text.text(), '\n')) opened_stacks_.push_back({std::string(line)});
  first_stack_line_ = 0;
}

std::vector<LiveTable::Line> LiveTable::header_lines() const {
  if (shown_.info.duration_ns == 0) return {{"Collecting samples..."}, {}};
  const Heading heading = heading_of(shown_);
  std::vector<Line> lines{{(paused_ ? "[paused] " : "") + heading.title}};
  for (const Fact& fact : heading.facts) {
    if (fact.name == "Probes" || fact.name == "Recorded") continue;
    const std::string name =
        fact.name == "Total" ? "Last " + format_duration(shown_.info.duration_ns) : fact.name;
    // The line on special heaps comes and goes, and would make the table jump.
    if (fact.name == "Heaps") {
      lines.back().text += "; " + fact.text;
    } else {
      lines.push_back({fmt::format("  {:<12} {}", name, fact.text)});
    }
  }
  lines.emplace_back();
  return lines;
}

std::vector<LiveTable::Line> LiveTable::table_lines(size_t width, size_t height) {
  constexpr size_t numbers_width = 42;
  const size_t names_width = std::max(width, numbers_width + 20) - numbers_width;
  const auto names = [&](const Name& name) {
    if (columns_ != Columns::Both) return shortened_name(name.first + name.second, names_width);
    const size_t method_width = names_width * 11 / 20;
    return fmt::format("{:<{}} {}", shortened_name(name.first, method_width), method_width,
                       shortened_name(name.second, names_width - method_width - 1));
  };
  const auto line = [](auto... cells) { return fmt::format("{:>10} {:>6} {:>12} {:>9}  {}", cells...); };
  const auto heading = [&](LiveKey key, const char* text) {
    return fmt::format("{}{}", sort_ == key ? "▼" : "", text);
  };
  std::vector<Line> lines{
      {line(heading(LiveKey::SortByRate, "BYTES/S"), "SHARE", heading(LiveKey::SortByObjects, "OBJECTS/S"),
            heading(LiveKey::SortByTotal, "TOTAL"), names(grouped({"METHOD", "TYPE"}))),
       true}};
  if (entries_.empty() && shown_.info.duration_ns > 0)
    lines.push_back({"  No allocation has been sampled yet."});

  const size_t rows = std::max<size_t>(height, 2) - 1;
  first_row_ = std::clamp(first_row_, selected_ - std::min(selected_, rows - 1), selected_);
  const double seconds = static_cast<double>(shown_.info.duration_ns) / ns_per_second;
  const double whole = shown_.total().value;
  for (size_t i = first_row_; i < std::min(entries_.size(), first_row_ + rows); ++i) {
    const Entry& entry = entries_[i];
    lines.push_back(
        {line(format_bytes(entry.recent.value / seconds), format_share(entry.recent.value, whole),
              format_count(entry.recent.count / seconds), format_bytes(entry.total), names(entry.name)),
         false, i == selected_});
  }
  return lines;
}

std::vector<LiveTable::Line> LiveTable::stack_lines(size_t height) {
  first_stack_line_ =
      std::min(first_stack_line_, opened_stacks_.size() - std::min(height, opened_stacks_.size()));
  std::vector<Line> lines{opened_stacks_[0]};
  lines.insert(lines.end(), opened_stacks_.begin() + first_stack_line_ + 1, opened_stacks_.end());
  return lines;
}

std::vector<LiveTable::Line> LiveTable::screen(size_t width, size_t height) {
  height = std::max<size_t>(height, 3);
  std::vector<Line> lines = header_lines();
  lines.resize(std::min(lines.size(), height / 2));
  const size_t room = height - lines.size() - 1;
  const std::vector<Line> body = opened_stacks_.empty() ? table_lines(width, room) : stack_lines(room);
  lines.insert(lines.end(), body.begin(), body.end());
  lines.resize(height - 1);
  lines.push_back({opened_stacks_.empty()
                       ? "q quit  p pause  Enter stacks  g group  sort: b bytes o objects t total n name"
                       : "q quit  Esc back  arrows scroll",
                   true});
  return lines;
}

}  // namespace clrprobe
