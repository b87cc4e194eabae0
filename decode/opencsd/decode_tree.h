/* Makes OpenCSD decode trees from tracers' registers. Safe to call from several threads. */
#ifndef DECODE_OPENCSD_DECODE_TREE_H
#define DECODE_OPENCSD_DECODE_TREE_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "decode/model/diagnostics.h"

/* For comparing with ocsd_get_version(). */
#define OPENCSD_RELEASE(major, minor, patch) ((major) << 16 | (minor) << 8 | (patch))

/* Returns NULL with a warning. Also warns of faults that this library has with this tracer. */
dcd_tree_handle_t opencsd_tree_new(const struct tracer *tracer, struct diagnostics *diagnostics);
void opencsd_tree_free(dcd_tree_handle_t tree);

#endif
