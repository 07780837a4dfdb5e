#include "base/regex.h"
#include <gtest/gtest.h>
#include <regex.h>
#include <random>
#include "base/error.h"

namespace clrprobe {

namespace {

bool is_found(const std::string& pattern, const std::string& text) {
  return Regex(pattern, Regex::Syntax::PosixExtended).is_found_in(text);
}

TEST(Regex, AgreesWithTheCLibraryOnWhatThatAccepts) {
  const std::vector<std::string> tokens = {"a",       "b",       "d",     ".",       "*",
                                           "+",       "?",       "|",     "(",       ")",
                                           "()",      "{2}",     "{,2}",  "{1,}",    "{0}",
                                           "}",       "]",       "-",     "[ab]",    "[^a]",
                                           "[]a]",    "[a-]",    "[\\d]", "[--a]",   "[[:digit:]b]",
                                           "[[.-.]]", "[[=a=]]", "\\d",   "\\w",     "\\W",
                                           "\\s",     "\\.",     "\\(",   "\xc3\xa9"};
  const std::string letters = "abd1-]\\. (})\xc3\xa9";
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int compared = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string pattern = random() % 2 ? "^" : "";
    for (size_t count = 1 + random() % 5; count > 0; --count) pattern += tokens[random() % tokens.size()];
    pattern += random() % 2 ? "$" : "";
    regex_t reference{};
    if (regcomp(&reference, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) continue;
    const Regex ours(pattern, Regex::Syntax::PosixExtended);
    for (int trial = 0; trial < 30; ++trial, ++compared) {
      std::string text;
      for (size_t count = random() % 5; count > 0; --count) text += letters[random() % letters.size()];
      EXPECT_EQ(ours.is_found_in(text), regexec(&reference, text.c_str(), 0, nullptr, 0) == 0)
          << pattern << " in " << text;
    }
    regfree(&reference);
  }
  EXPECT_GT(compared, 50'000);
}

TEST(Regex, CountsPastAThousandAreExact) {
  for (const size_t length : {1499, 1500, 2600, 2601})
    EXPECT_EQ(is_found("^a{1500,2600}$", std::string(length, 'a')), length >= 1500 && length <= 2600)
        << length;
  EXPECT_TRUE(is_found("^(a{40}){40}$", std::string(1600, 'a')));
  EXPECT_FALSE(is_found("^(a{40}){40}$", std::string(1601, 'a')));
  EXPECT_TRUE(is_found("^ba{1,32767}{1,32767}$", "baaa"));
}

TEST(Regex, RefusesWhatIsWrongOrPastTheLimit) {
  for (const char* pattern :
       {"a{32767}{32767}", "a{32768}", "a{2,1}", "a{", "*a", "[a", "[[:nosuch:]]", "[b-a]", "a\\", "(a)\\1"})
    EXPECT_THROW(is_found(pattern, ""), Error) << pattern;
  EXPECT_THROW(is_found(std::string(100'000, '('), ""), Error);
}

TEST(Regex, DoesNotBacktrack) {
  EXPECT_FALSE(Regex("(a*)*b", Regex::Syntax::Perl).matches_start_of(std::string(100'000, 'a')));
}

}  // namespace

}  // namespace clrprobe
