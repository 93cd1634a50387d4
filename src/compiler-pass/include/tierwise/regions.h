/* Marks a region, as `#pragma begin_inst name` and `#pragma end_inst` do:
 *
 *   TIERWISE_BEGIN("solve");
 *   ...
 *   TIERWISE_END();
 *
 * Without the flags of `pkg-config tierwise-regions` these do nothing, with any compiler. */
#ifndef TIERWISE_REGIONS_H
#define TIERWISE_REGIONS_H

#ifdef TIERWISE_REGIONS_PLUGIN
#define TIERWISE_MARKER(words) _Pragma(#words)((void)0)
#else
#define TIERWISE_MARKER(words) ((void)0)
#endif

#define TIERWISE_BEGIN(name) TIERWISE_MARKER(begin_inst name)
#define TIERWISE_END() TIERWISE_MARKER(end_inst)

#endif
