#pragma once

#include <array>
#include <cmath>
#include <cstddef>

namespace clrprobe {

// Sixteen draws of what an estimate's sampling error might be. Where two rows' errors hang together, as when
// one has bytes that belong to the other, so do their draws; so they add up like values.
using ErrorDraws = std::array<float, 16>;

struct Amount {
  double value = 0;     // In the unit of the profile's kind.
  double count = 0;     // Objects, throws, waits or samples.
  double variance = 0;  // Of the part of value's sampling error that is independent of other rows'.
  ErrorDraws errors{};  // The rest of it.

  Amount& operator+=(const Amount& other) {
    value += other.value;
    count += other.count;
    variance += other.variance;
    add_errors(other.errors, 1);
    return *this;
  }

  void add_errors(const ErrorDraws& draws, double factor) {
    for (size_t i = 0; i < errors.size(); ++i) errors[i] += static_cast<float>(factor) * draws[i];
  }

  Amount times(double factor) const {
    Amount result{value * factor, count * factor, variance * factor * factor};
    result.add_errors(errors, factor);
    return result;
  }

  double variance_of_draws() const {
    double sum = 0;
    for (const double error : errors) sum += error * error;
    return sum / static_cast<double>(errors.size());
  }

  // Half the width of the 95% confidence interval of value; 0 where it is exact. 2.12 is Student's t for
  // sixteen draws.
  double margin() const { return std::sqrt(1.96 * 1.96 * variance + 2.12 * 2.12 * variance_of_draws()); }
};

}  // namespace clrprobe
