/* Device hooks: their descriptors, and the protocol of berth-hooks(7). */
#pragma once

#include "launcher/config.h"
#include "runtime/base/json.h"
#include "runtime/base/spawn.h"

struct hook {
	const char *kind;  /* amd.com/gpu; NULL for the reader of CDI files, which serves any */
	const char *group; /* gpu or fpga: which flag asks for it; or NULL */
	const char *program;
	const char *files;  /* a pattern for the job's files that it wants to hear of; or NULL */
	struct words verbs; /* the optional ones that it knows */
	bool by_default, needs_image;
	double seconds;

	/* For this job: */
	bool lists;    /* never on a node that cannot have its devices */
	bool optional; /* the job goes on if it fails */
	json_t *named_files;
	struct spawned running;
};

/* A file in a hook directory that is an OCI hook's, and not a descriptor. */
struct oci_hook_file {
	const char *path;
	const json_t *contents;
};

struct hooks LIST_OF(struct hook);
struct oci_hook_files LIST_OF(struct oci_hook_file);

/* Of two files with one name, the later counts. */
int hooks_find(const struct config *config, struct hooks *hooks, struct oci_hook_files *oci,
	       struct error *err);

bool hook_knows(const struct hook *hook, const char *verb);
/* The request gets the version, the verb and the files. */
const char *hook_request_text(const struct hook *hook, const char *verb, json_t *request);
/* In two steps, so that hooks run side by side. */
int hook_start(struct hook *hook, const char *verb, json_t *request, struct error *err);
json_t *hook_finish(struct hook *hook, struct error *err);
