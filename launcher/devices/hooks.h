/* Device hooks: their descriptors, and the protocol of berth-hooks(7). */
#pragma once

#include "launcher/config.h"
#include "runtime/base/json.h"
#include "runtime/base/spawn.h"

struct hook {
	const char *kind;  /* amd.com/gpu; NULL for the reader of CDI files, which serves any */
	const char *group; /* gpu or fpga: which flag asks for it; or NULL */
	const char *program;
	const char *files; /* a pattern for the job's files that it wants to hear of; or NULL */
	bool by_default, needs_image;
	double seconds;

	bool optional; /* for this job, which goes on if it fails */
	struct spawned running;
};

/* A file in a hook directory that is an OCI hook's, and not a descriptor. */
struct oci_hook_file {
	const char *path;
	const json_t *contents;
};

struct hooks LIST_OF(struct hook);
struct oci_hook_files LIST_OF(struct oci_hook_file);

/* Those that are worth starting on this node. Of two files with one name, the later counts. */
int hooks_find(const struct config *config, struct hooks *hooks, struct oci_hook_files *oci,
	       struct error *err);

/* In two steps, so that hooks run side by side. The request gets the version and the verb. */
int hook_start(struct hook *hook, const char *verb, json_t *request, struct error *err);
json_t *hook_finish(struct hook *hook, struct error *err);
