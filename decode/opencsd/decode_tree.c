#include "decode/opencsd/decode_tree.h"

#include <pthread.h>

#include "decode/model/registers.h"

/* A tree sees one tracer, so any valid ID does. */
enum { TRACE_ID = 0x10 };

/* OpenCSD keeps its trees in a global list that it does not lock. */
static pthread_mutex_t tree_list_lock = PTHREAD_MUTEX_INITIALIZER;

static ocsd_core_profile_t profile_of(const struct tracer *tracer)
{
	if (tracer->profile == CORE_PROFILE_A)
		return profile_CortexA;
	return tracer->profile == CORE_PROFILE_R ? profile_CortexR : profile_CortexM;
}

static ocsd_err_t add_decoder(dcd_tree_handle_t tree, const char *name, const void *config)
{
	uint8_t id;

	return ocsd_dt_create_decoder(tree, name, OCSD_CREATE_FLG_FULL_DECODER, config, &id);
}

static ocsd_err_t add_etm4(dcd_tree_handle_t tree, const struct tracer *tracer)
{
	const uint32_t *idr = tracer->idr;
	/* Later architectures only add branches where nothing was defined, so they suit all cores.
	 */
	ocsd_etmv4_cfg config = {
		.reg_idr0 = idr[0],
		.reg_idr1 = idr[1],
		.reg_idr2 = idr[2],
		.reg_idr8 = idr[8],
		.reg_idr9 = idr[9],
		.reg_idr10 = idr[10],
		.reg_idr11 = idr[11],
		.reg_idr12 = idr[12],
		.reg_idr13 = idr[13],
		.reg_configr = tracer->config,
		.reg_traceidr = TRACE_ID,
		.arch_ver = tracer->profile == CORE_PROFILE_M ? ARCH_V8 : ARCH_AA64,
		.core_prof = profile_of(tracer),
	};

	return add_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, &config);
}

static ocsd_err_t add_ete(dcd_tree_handle_t tree, const struct tracer *tracer)
{
	ocsd_ete_cfg config = { .reg_idr0 = tracer->idr[0],
				.reg_idr1 = tracer->idr[1],
				.reg_idr2 = tracer->idr[2],
				.reg_idr8 = tracer->idr[8],
				.reg_devarch = tracer->devarch,
				.reg_configr = tracer->config,
				.reg_traceidr = TRACE_ID,
				.arch_ver = ARCH_AA64,
				.core_prof = profile_CortexA };

	return add_decoder(tree, OCSD_BUILTIN_DCD_ETE, &config);
}

static ocsd_err_t add_for_protocol(dcd_tree_handle_t tree, const struct tracer *tracer)
{
	switch (tracer->protocol) {
	case PROTOCOL_ETM3:
		return add_decoder(tree, OCSD_BUILTIN_DCD_ETMV3,
				   &(ocsd_etmv3_cfg){ tracer->idr[0], tracer->config, tracer->ccer,
						      TRACE_ID, ARCH_V7, profile_of(tracer) });
	case PROTOCOL_PTM:
		return add_decoder(tree, OCSD_BUILTIN_DCD_PTM,
				   &(ocsd_ptm_cfg){ tracer->idr[0], tracer->config, tracer->ccer,
						    TRACE_ID, ARCH_V7, profile_of(tracer) });
	case PROTOCOL_ETM4:
		return add_etm4(tree, tracer);
	default:
		return add_ete(tree, tracer);
	}
}

static void warn_of_known_faults(const struct tracer *tracer, struct diagnostics *diagnostics)
{
	uint32_t version = ocsd_get_version();

	if (!tracer_is_etm4(tracer))
		return;
	if (version < OPENCSD_RELEASE(1, 6, 1) && tracer_speculates(tracer) &&
	    (tracer->config & CONFIG_CYCLE_COUNTS))
		diagnostics_warn(diagnostics, ERROR_OPENCSD_LIMIT,
				 "OpenCSD %s mis-decodes speculative trace with cycle counts, so "
				 "instructions may be missing; use 1.6.1 or later",
				 ocsd_get_version_str());
	if (version <= OPENCSD_RELEASE(1, 8, 1) && (tracer->config & CONFIG_RETURN_STACK))
		diagnostics_warn(
			diagnostics, ERROR_OPENCSD_LIMIT,
			"OpenCSD %s mis-decodes some trace that uses the return stack; use a "
			"release after 1.8.1, or record without retstack",
			ocsd_get_version_str());
}

dcd_tree_handle_t opencsd_tree_new(const struct tracer *tracer, struct diagnostics *diagnostics)
{
	char reason[256];

	pthread_mutex_lock(&tree_list_lock);

	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	ocsd_err_t result = tree ? add_for_protocol(tree, tracer) : OCSD_ERR_MEM;

	pthread_mutex_unlock(&tree_list_lock);
	if (result == OCSD_OK) {
		warn_of_known_faults(tracer, diagnostics);
		return tree;
	}
	ocsd_err_str(result, reason, sizeof(reason));
	diagnostics_warn(diagnostics, ERROR_OPENCSD_LIMIT,
			 "CPU %d: OpenCSD %s refuses this tracer's configuration: %s", tracer->cpu,
			 ocsd_get_version_str(), reason);
	opencsd_tree_free(tree);
	return NULL;
}

void opencsd_tree_free(dcd_tree_handle_t tree)
{
	pthread_mutex_lock(&tree_list_lock);
	if (tree)
		ocsd_destroy_dcd_tree(tree);
	pthread_mutex_unlock(&tree_list_lock);
}
