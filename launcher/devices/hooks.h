/* Device hooks: their descriptors, and the protocol of berth-hooks(7). */
#pragma once

#include "runtime/base/json.h"
#include "runtime/base/spawn.h"

struct hook {
	const char *kind;  /* amd.com/gpu */
	const char *group; /* gpu or fpga: which flag asks for it; or NULL */
	const char *program;
	double seconds;
	struct spawned running;
};

struct hooks LIST_OF(struct hook);

/* Those that are worth starting on this node. Of two descriptors with one name, the later counts.
 */
int hooks_find(const struct words *more_directories, struct hooks *hooks, struct error *err);

/* In two steps, so that hooks run side by side. The request gets the version and the verb. */
int hook_start(struct hook *hook, const char *verb, json_t *request, struct error *err);
json_t *hook_finish(struct hook *hook, struct error *err);
