/* Periodic samples for clients of the stream. */
#ifndef AGENT_SAMPLES_LIVE_SAMPLER_H
#define AGENT_SAMPLES_LIVE_SAMPLER_H

#include "agent/stream/feed.h"
#include "decode/decoder.h"

struct live_sampler;

/* Starts, retunes or stops sampling as the clients wish. Call it between chunks. */
void live_sampler_update(struct live_sampler **sampler, struct decoder *decoder, struct feed *feed);
void live_sampler_free(struct live_sampler *sampler);

#endif
