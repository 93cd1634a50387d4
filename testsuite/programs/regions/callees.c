// Built thrice: without the plugin, as a library, and as a second file of calls.cpp.
#include "callees.h"

#if defined(PLAIN)
int in_plain(void) { return read_words(1000); }
int replaceable(void) { return 0; }
#elif defined(LIBRARY)
int in_library(void) { return read_words(20); }
int replaceable(void) { return read_words(1000) + 1; }
#else
int in_other_file(void) { return read_words(10); }
__attribute__((weak)) int replaceable(void) { return read_words(1000) + 1; }
#ifdef __cplusplus
int inline_elsewhere(void) { return in_both_files(); }
#endif
#endif
