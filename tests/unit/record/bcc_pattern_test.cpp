#include "record/events/bcc_pattern.h"

#include <gtest/gtest.h>

namespace clrprobe {
namespace {

TEST(BccPattern, TakesEachOfBccsForms) {
  for (const char* text : {"c:malloc", "p:c:malloc", "u:c:malloc"}) {
    const BccPattern pattern(text, false);
    EXPECT_EQ(pattern.library, "c");
    EXPECT_EQ(pattern.name, "malloc");
    EXPECT_EQ(pattern.is_usdt, text[0] == 'u');
  }
  EXPECT_EQ(BccPattern("/a/b.so:(?:x|y)", true).library, "/a/b.so");
  EXPECT_EQ(BccPattern("c:(?:x|y)", true).name, "(?:x|y)");
}

TEST(BccPattern, AWildcardMustMatchTheWholeNameAndAnExpressionItsStart) {
  EXPECT_TRUE(BccPattern("c:mal*", false).matches("malloc"));
  EXPECT_FALSE(BccPattern("c:malloc", false).matches("malloc_trim"));
  EXPECT_FALSE(BccPattern("c:alloc", false).matches("malloc"));
  EXPECT_TRUE(BccPattern("c:[mc]alloc", true).matches("malloc_trim"));
  EXPECT_FALSE(BccPattern("c:alloc", true).matches("malloc"));
}

TEST(BccPattern, RefusesKernelProbesAndBadExpressionsAsWrongUsage) {
  for (const char* text : {"", "submit_bio", "p::submit_bio", "t:sched:sched_fork", ":x", "c:mal(loc"}) {
    try {
      const BccPattern pattern(text, false);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), ExitStatus::Usage) << text;
    }
  }
}

TEST(BccPattern, NamesALibraryAsTheLinkerDoes) {
  for (const char* library : {"c", "libc", "libc.so.6", "/lib/libc.so.6"}) {
    EXPECT_TRUE(names_library(library, "/lib/libc.so.6")) << library;
  }
  EXPECT_TRUE(names_library("c", "/lib/libc-2.31.so"));
  EXPECT_TRUE(names_library("c", "/lib/ld-musl-x86_64.so.1"));
  EXPECT_FALSE(names_library("c", "/lib/libcrypto.so.3"));
  EXPECT_FALSE(names_library("c", "/lib/libc-ares.so.2"));
  EXPECT_FALSE(names_library("/other/libc.so.6", "/lib/libc.so.6"));
}

}  // namespace
}  // namespace clrprobe
