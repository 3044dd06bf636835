/* Device hooks: their descriptors, and the protocol of berth-hooks(7). */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/context.h"
#include "runtime/base/json.h"
#include "runtime/base/spawn.h"

/* A program that supports the verb serve. One process answers for all the hooks that name it. */
struct hook_server {
	struct spawned process;
	bool is_up;
};

struct hook {
	const char *kind; /* as in amd.com/gpu; NULL for the CDI hook, which serves any kind */
	const char *device_class; /* gpu or fpga, for --gpus and --fpgas; or NULL */
	const char *program;
	const char *files;  /* a pattern for the job's files that the hook checks; or NULL */
	struct words verbs; /* the optional verbs that it supports */
	bool by_default, needs_image;
	double seconds;
	struct hook_server *server; /* or NULL */
	const char *mistake; /* in an optional key of the descriptor, for berth device list */

	/* The remaining fields depend on the job. */
	bool lists;    /* it is asked to list; false on a node that cannot have its devices */
	bool optional; /* the job goes on if it fails */
	json_t *named_files, *script_files; /* script_files may be NULL */
	bool is_asked;
	struct spawned running; /* the hook's process, if it has no server */
	const char *request; /* with a server: the pending request, which went to asked_process */
	pid_t asked_process;
};

/* A file in a hook directory that describes an OCI hook, and not a device hook. */
struct oci_hook_file {
	const char *path;
	const json_t *contents;
};

struct hooks LIST_OF(struct hook);
struct oci_hook_files LIST_OF(struct oci_hook_file);

/* If two directories have a file of the same name, the later directory wins. */
int hooks_find(const struct config *config, struct hooks *hooks, struct oci_hook_files *oci,
	       struct error *err);

bool hook_is_in(const struct hook *hook, const char *device_class);
bool hook_knows(const struct hook *hook, const char *verb);
/* Returns a new request with the keys that every hook gets, whatever the verb. */
json_t *hook_request(const struct context *context, const char *workdir);
/* Adds the version, the verb, the kind and the files to the request, and serialises it. */
const char *hook_request_text(const struct hook *hook, const char *verb, json_t *request);
/* Starts the hook's server, if it has one, so that it loads before the first request. */
void hook_prepare(struct hook *hook);
/* Ends the hooks' servers. They remain berth's children until the job's supervisor reaps them. */
void hooks_stop(struct hooks *hooks);
/* A call has two steps, so that hooks run in parallel. Finish them in the order of their start. */
int hook_start(struct hook *hook, const char *verb, json_t *request, struct error *err);
json_t *hook_finish(struct hook *hook, struct error *err);
