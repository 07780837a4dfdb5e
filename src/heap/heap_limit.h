#pragma once

#include "base/error.h"

namespace clrprobe {

// The heap is too large to be traced, though its objects can still be counted.
struct HeapLimit : Error {
  using Error::Error;
};

}  // namespace clrprobe
