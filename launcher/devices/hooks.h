/* Device hooks: their descriptors, and the protocol of berth-hooks(7). */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/context.h"
#include "runtime/base/json.h"
#include "runtime/base/spawn.h"

/* A program that knows the verb serve. Its one process answers for all the hooks that name it. */
struct hook_server {
	struct spawned process;
	bool is_up;
};

struct hook {
	const char *kind;  /* amd.com/gpu; NULL for the reader of CDI files, which serves any */
	const char *group; /* gpu or fpga: which flag asks for it; or NULL */
	const char *program;
	const char *files;  /* a pattern for the job's files that it wants to hear of; or NULL */
	struct words verbs; /* the optional ones that it knows */
	bool by_default, needs_image;
	double seconds;
	struct hook_server *server; /* or NULL */
	const char
		*mistake; /* in an optional key of its descriptor, for berth device list; or NULL */

	/* For this job: */
	bool lists;			    /* never on a node that cannot have its devices */
	bool optional;			    /* the job goes on if it fails */
	json_t *named_files, *script_files; /* the second may be NULL */
	bool is_asked;
	struct spawned running; /* if it has no server */
	const char *request;	/* else what it was asked, and which process was */
	pid_t asked_process;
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

bool hook_is_in(const struct hook *hook, const char *group);
bool hook_knows(const struct hook *hook, const char *verb);
/* Returns a new request with the keys that every hook is told, whatever the verb. */
json_t *hook_request(const struct context *context, const char *workdir);
/* The request gets the version, the verb, the kind and the files. */
const char *hook_request_text(const struct hook *hook, const char *verb, json_t *request);
/* Starts its server if it has one, so that it loads before its first request comes. */
void hook_prepare(struct hook *hook);
/* Ends those. They are children of ours until the job's supervisor reaps them. */
void hooks_dismiss(struct hooks *hooks);
/* In two steps, so that hooks run side by side. Finish them in the order of their start. */
int hook_start(struct hook *hook, const char *verb, json_t *request, struct error *err);
json_t *hook_finish(struct hook *hook, struct error *err);
