#pragma once

#include <set>
#include <string>

#include "agent/serving/board.h"
#include "agent/watchdog.h"
#include "base/quota.h"
#include "report/collection.h"

namespace clrprobe {

struct Request {
  std::string path;
  LabelChoice query;
  bool is_authorized = false;
};

struct Reply {
  unsigned status = 200;
  std::string body;
  const char* type = "text/plain; charset=utf-8";
};

// What each path answers.
class Routes {
 public:
  Routes(const Board& board, const Watchdog& watchdog, std::set<ProfileKind> kinds);

  Reply answer(const Request& request);

 private:
  Reply index() const;
  Reply profile(std::string_view name, LabelChoice choice);

  const Board& board_;
  const Watchdog& watchdog_;
  std::set<ProfileKind> kinds_;
  Quota merging_ns_;
};

}  // namespace clrprobe
