#include "report/json/json.h"

#include "base/text.h"

namespace clrprobe {

static void make_strings_printable(Json& value) {
  if (value.is_string()) value = printable(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (Json& part : value) make_strings_printable(part);
}

std::string json_text(Json value, int indent) {
  make_strings_printable(value);
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace clrprobe
