// The size classes, which advisor and libplace.so must count alike.
#pragma once

#include "plan/size_classes.h"

namespace tierwise::place {

using plan::BySize;
using plan::class_count;
using plan::class_of;
using plan::class_sizes;
using plan::granule;
using plan::granules_in;
using plan::SizeClass;
using plan::smallest_block;
using plan::span_size;

}  // namespace tierwise::place
