#include "profile/foreground.h"

#include <algorithm>

#include "base/text.h"
#include "profile/markers.h"

namespace clrprobe {
namespace {

template <typename Test>
bool has_frame(const Profile& profile, StackId stack, Test test) {
  for (; stack != empty_stack; stack = profile.caller(stack)) {
    if (test(profile.frame(profile.leaf(stack)))) return true;
  }
  return false;
}

bool is_rethrow(const Profile& profile, const SampleKey& key) {
  if (profile.info.figures.contains(rethrows_figure))
    return profile.labels(key.labels).contains(rethrow_label);
  // The first format has no label for it, and only the rethrows of `await` show in a stack.
  const StackId thrower = profile.caller(key.stack);
  return thrower != empty_stack &&
         profile.frame(profile.leaf(thrower)).name.ends_with("ExceptionDispatchInfo.Throw");
}

bool is_main_method(const Frame& frame) {
  return frame.name.ends_with(".Main") || frame.name.ends_with(".main");
}

bool waits_for_shutdown(const Profile& profile, const SampleKey& key, const Amount& amount) {
  const Labels& labels = profile.labels(key.labels);
  const auto pid = labels.find(pid_label);
  const uint32_t tid = profile.thread(key.thread).tid;
  if (tid == 0 || tid != (pid == labels.end() ? profile.info.pid : parse_unsigned(pid->second))) return false;
  if (has_frame(profile, key.stack, [](const Frame& frame) {
        return frame.name.ends_with("HostingAbstractionsHostExtensions.Run") ||
               frame.name.ends_with("WebApplication.Run") || frame.name.ends_with("WebHostExtensions.Run");
      }))
    return true;
  // One wait, in Main itself, for all of the recording.
  return amount.count <= 2 && amount.value >= 0.9 * static_cast<double>(profile.info.duration_ns) &&
         !has_frame(profile, key.stack,
                    [](const Frame& frame) { return frame.is_own() && !is_main_method(frame); });
}

}  // namespace

Foreground::Foreground(const Profile& whole, bool keeps_main_thread) : whole_(whole) {
  const ProfileInfo& info = whole.info;
  const bool hides_main_thread =
      info.kind == ProfileKind::OffCpu && !keeps_main_thread && !info.figures.contains(with_idle_figure);
  if (info.kind != ProfileKind::Exceptions && !hides_main_thread) return;
  Samples front, aside;
  for (const auto& [key, amount] : whole.samples()) {
    const bool misleads = hides_main_thread ? waits_for_shutdown(whole, key, amount) : is_rethrow(whole, key);
    (misleads ? aside : front).emplace(key, amount);
  }
  if (front.empty() || aside.empty()) return;
  shown_.emplace(whole).samples() = std::move(front);
  set_aside_.emplace(whole).samples() = std::move(aside);
}

std::optional<double> large_jit_share(const Profile& profile) {
  constexpr double least_share = 0.1;
  constexpr double least_cores = 0.02;
  const ProfileInfo& info = profile.info;
  double jit_ns = figure_of(info, jit_time_figure);
  double cpu_ns = figure_of(info, cpu_time_figure);
  if (cpu_ns == 0 && info.kind == ProfileKind::Cpu) {
    cpu_ns = profile.total().value;
    for (const auto& [key, amount] : profile.samples()) {
      if (has_frame(profile, key.stack, [](const Frame& frame) { return frame.module == "libclrjit.so"; }))
        jit_ns += amount.value;
    }
  }
  if (cpu_ns <= 0 || jit_ns < least_share * cpu_ns ||
      jit_ns < least_cores * static_cast<double>(info.duration_ns))
    return std::nullopt;
  // The runtime counts by the clock on the wall, which also runs while a compiling thread waits.
  return std::min(jit_ns / cpu_ns, 1.0);
}

}  // namespace clrprobe
