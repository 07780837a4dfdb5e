#include "base/posix_regex.h"

#include <fmt/core.h>
#include <algorithm>
#include <optional>
#include <stdexcept>

namespace clrprobe {

namespace {

// RE2's limit on a count, and on the product of nested counts.
constexpr size_t max_re2_count = 1000;
constexpr size_t max_posix_count = 32767;
constexpr size_t max_spelled_out_length = 100'000;
constexpr size_t max_group_depth = 500;

struct Piece {
  std::string text;
  size_t length = 1;   // In characters and classes, once every count is spelled out; see repeated().
  size_t product = 1;  // Of the counts that are nested in it.
  bool is_anchor = false;
};

void check_length(size_t length) {
  if (length > max_spelled_out_length) throw std::invalid_argument("its counts multiply past the limit");
}

std::string byte_literal(char byte) {
  return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
}

// A count that is too large for RE2 becomes several in a row.
Piece repeated(const Piece& piece, size_t least, std::optional<size_t> most) {
  const size_t copies = std::max<size_t>(most.value_or(least), 1);
  // RE2 takes quadratic time to compile optional copies, so they weigh more.
  const size_t length = piece.length * copies + 10 * (most.value_or(least) - least) * piece.product;
  check_length(length);
  const size_t step = max_re2_count / piece.product;
  Piece result{"", length, piece.product * std::min(copies, step)};
  for (size_t done = 0; done < least; done += step)
    result.text += fmt::format("(?:{}){{{}}}", piece.text, std::min(step, least - done));
  for (size_t done = least; done < most.value_or(0); done += step)
    result.text += fmt::format("(?:{}){{0,{}}}", piece.text, std::min(step, most.value_or(0) - done));
  if (!most) result.text += fmt::format("(?:{})*", piece.text);
  return result;
}

class PosixTranslator {
 public:
  PosixTranslator(std::string_view pattern, size_t longest_text)
      : rest_(pattern), longest_text_(longest_text) {}

  // NOLINTBEGIN(misc-no-recursion): bounded by max_group_depth
  Piece alternatives(size_t depth) {
    if (depth > max_group_depth) throw std::invalid_argument("its groups nest deeper than the limit of 500");
    Piece whole{"", 0};
    while (!rest_.empty() && !(depth > 0 && rest_[0] == ')')) {
      const Piece piece = skip("|") ? Piece{"|", 0} : with_counts(atom(depth));
      whole.text += piece.text;
      check_length(whole.length += piece.length);
      whole.product = std::max(whole.product, piece.product);
    }
    return whole;
  }

 private:
  Piece atom(size_t depth) {
    const char first = take("it ends too soon");
    if (std::string_view("*+?{").find(first) != std::string_view::npos)
      throw std::invalid_argument(fmt::format("there is nothing before the {} to repeat", first));
    if (first == '^' || first == '$') return {.text = {first}, .is_anchor = true};
    if (first == '.') return {"."};
    if (first == '[') return {bracket_expression()};
    if (first == '\\') return escape();
    if (first != '(') return {byte_literal(first)};
    const Piece group = alternatives(depth + 1);
    take("a ( has no )");
    return {"(?:" + group.text + ")", std::max<size_t>(group.length, 1), group.product};
  }
  // NOLINTEND(misc-no-recursion)

  // GNU's additions are kept; any other escaped character stands for itself.
  Piece escape() {
    const char escaped = take("it ends in a backslash");
    if (escaped >= '1' && escaped <= '9')
      throw std::invalid_argument("POSIX extended expressions have no back-references");
    if (escaped == 'w' || escaped == 'W') return {{'\\', escaped}};
    if (escaped == 's' || escaped == 'S') return {escaped == 's' ? "[[:space:]]" : "[^[:space:]]"};
    const size_t anchor = std::string_view("bB<>`'").find(escaped);
    if (anchor == std::string_view::npos) return {byte_literal(escaped)};
    return {.text = {'\\', std::string_view("bBbbAz")[anchor]}, .is_anchor = true};
  }

  Piece with_counts(Piece piece) {
    while (!piece.is_anchor) {
      if (skip("*")) {
        piece = repeated(piece, 0, std::nullopt);
      } else if (skip("+")) {
        piece.text = "(?:" + piece.text + ")+";
      } else if (skip("?")) {
        piece = repeated(piece, 0, 1);
      } else if (skip("{")) {
        const std::optional<size_t> least = count();
        const bool is_range = skip(",");
        const std::optional<size_t> most = is_range ? count() : least;
        if (!skip("}") || (!least && !is_range) || (most && *most < least.value_or(0)))
          throw std::invalid_argument("a { does not begin a count, such as {2} or {2,5}");
        const bool is_out_of_reach = most && *most >= longest_text_;
        piece = repeated(piece, least.value_or(0), is_out_of_reach ? std::nullopt : most);
      } else {
        break;
      }
    }
    return piece;
  }

  std::optional<size_t> count() {
    std::optional<size_t> number;
    for (; !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; rest_.remove_prefix(1)) {
      number = number.value_or(0) * 10 + (rest_[0] - '0');
      if (*number > max_posix_count) throw std::invalid_argument("a count is past the limit of 32,767");
    }
    return number;
  }

  std::string bracket_expression() {
    std::string text = skip("^") ? "[^" : "[";
    do {
      if (skip("[:")) {
        text += fmt::format("[:{}:]", take_through(":]"));
        continue;
      }
      text += byte_literal(bracket_character());
      if (!rest_.starts_with("-]") && skip("-")) text += "-" + byte_literal(bracket_character());
    } while (!skip("]"));
    return text + "]";
  }

  char bracket_character() {
    const std::string_view closing = skip("[.") ? ".]" : skip("[=") ? "=]" : "";
    if (closing.empty()) return take("a [ has no ]");
    const std::string_view element = take_through(closing);
    if (element.size() != 1) throw std::invalid_argument("a collating element must be one character");
    return element[0];
  }

  bool skip(std::string_view text) {
    const bool is_next = rest_.starts_with(text);
    if (is_next) rest_.remove_prefix(text.size());
    return is_next;
  }

  char take(const char* fault_at_end) {
    if (rest_.empty()) throw std::invalid_argument(fault_at_end);
    const char first = rest_[0];
    rest_.remove_prefix(1);
    return first;
  }

  std::string_view take_through(std::string_view closing) {
    const size_t length = rest_.find(closing);
    if (length == std::string_view::npos) throw std::invalid_argument("a [ has no ]");
    const std::string_view inside = rest_.substr(0, length);
    rest_.remove_prefix(length + closing.size());
    return inside;
  }

  std::string_view rest_;
  size_t longest_text_;
};

}  // namespace

std::string posix_regex_for_re2(std::string_view pattern, size_t longest_text) {
  return PosixTranslator(pattern, longest_text).alternatives(0).text;
}

}  // namespace clrprobe
