#pragma once

// The generated skeleton uses the shared structures without including them.
#include "bpf/shared.h"

#include "clrprobe.skel.h"
