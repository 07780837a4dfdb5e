#pragma once

#include <cstdint>
#include <string_view>

// Field numbers of proto/profile.proto in github.com/google/pprof, and the names of what we add to it.
namespace clrprobe::pprof {

enum class ProfileField : uint32_t {
  SampleType = 1,
  Sample = 2,
  Mapping = 3,
  Location = 4,
  Function = 5,
  String = 6,
  DropFrames = 7,
  TimeNanos = 9,
  DurationNanos = 10,
  PeriodType = 11,
  Period = 12,
  Comment = 13,
  DefaultSampleType = 14,
};
enum class ValueTypeField : uint32_t { Type = 1, Unit = 2 };
enum class SampleField : uint32_t { LocationId = 1, Value = 2, Label = 3 };
enum class LabelField : uint32_t { Key = 1, Text = 2, Number = 3, NumberUnit = 4 };
enum class MappingField : uint32_t {
  Id = 1,
  MemoryLimit = 3,
  Filename = 5,
  HasFunctions = 7,
  HasFilenames = 8,
  HasLineNumbers = 9
};
enum class LocationField : uint32_t { Id = 1, MappingId = 2, Address = 3, Line = 4 };
enum class LineField : uint32_t { FunctionId = 1, Line = 2 };
enum class FunctionField : uint32_t { Id = 1, Name = 2, SystemName = 3, Filename = 4 };

inline constexpr std::string_view type_label = "type";
inline constexpr std::string_view thread_name_label = "thread";
inline constexpr std::string_view thread_id_label = "tid";
inline constexpr std::string_view heap_label = "heap";
// A label and not a value, because readers add values up and deviations do not add.
inline constexpr std::string_view deviation_label = "std_dev";

// Sixteen whole numbers with commas between them; see ErrorDraws. std_dev covers them too.
inline constexpr std::string_view draws_label = "error_draws";
// Comments read "clrprobe.KEY=VALUE".
inline constexpr std::string_view comment_prefix = "clrprobe.";
inline constexpr std::string_view figure_prefix = "figure.";

}  // namespace clrprobe::pprof
