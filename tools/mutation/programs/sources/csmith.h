/* What csmith's programs include. It puts our checksum in place of csmith's, whose tables would dwarf a small program. */
#include "program.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include <csmith/random_inc.h>

#define crc32_gentab()
#define transparent_crc(value, name, verbose) mix(value)
#define platform_main_end(checksum, verbose)
