/* Stand-ins for a build without samples. */
#include "agent/session/live_sampler.h"

const bool live_sampler_is_built = false;

void live_sampler_update(struct live_sampler **sampler, struct decoder *decoder, struct feed *feed)
{
	(void)sampler;
	(void)decoder;
	(void)feed;
}

void live_sampler_free(struct live_sampler *sampler)
{
	(void)sampler;
}
