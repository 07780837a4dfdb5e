#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace clrprobe {

enum class LiveKey : uint8_t {
  Up,
  Down,
  PageUp,
  PageDown,
  Open,
  Back,
  Pause,
  Group,
  SortByRate,
  SortByObjects,
  SortByTotal,
  SortByName
};

// What `top` shows: rates over the last few intervals, and totals since the start. It knows no terminal.
class LiveTable {
 public:
  static constexpr size_t window_intervals = 5;

  struct Line {
    std::string text;  // Printable, and of any length.
    bool is_heading = false;
    bool is_selected = false;
  };

  // While paused, totals go on growing but the screen stays as it is.
  void add(Profile interval);
  void press(LiveKey key);
  // Exactly `height` lines.
  std::vector<Line> screen(size_t width, size_t height);

 private:
  // Method and type. The one that the grouping leaves out is empty.
  using Name = std::pair<std::string, std::string>;
  enum class Columns : uint8_t { Both, Methods, Types };
  struct Entry {
    Name name;
    Amount recent;
    double total = 0;
  };

  Name grouped(Name name) const;
  void take_snapshot();
  void rebuild_entries();
  void open_stacks();
  std::vector<Line> header_lines() const;
  std::vector<Line> table_lines(size_t width, size_t height);
  std::vector<Line> stack_lines(size_t height);

  std::deque<Profile> window_;
  std::map<Name, double> totals_;
  Quality quality_;

  Profile shown_;
  std::map<Name, double> shown_totals_;
  std::vector<Entry> entries_;
  std::vector<Line> opened_stacks_;  // Empty while the table is shown.
  Columns columns_ = Columns::Both;
  LiveKey sort_ = LiveKey::SortByRate;
  size_t selected_ = 0;
  size_t first_row_ = 0;
  size_t first_stack_line_ = 0;
  bool paused_ = false;
};

}  // namespace clrprobe
