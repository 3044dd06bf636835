/* What the user asked for. Every front end fills one in, and none has a runtime of its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#include "launcher/schedulers/array.h"
#include "runtime/base/words.h"
#include "runtime/plan/plan.h"

/* all, none or [MODEL:]COUNT */
struct device_spec {
	const char *text; /* NULL if none was made */
	const char *model;
	unsigned count;
	bool all;
};

struct device_specs LIST_OF(struct device_spec);

enum pull_policy { PULL_MISSING, PULL_ALWAYS, PULL_NEVER };

#define DEFAULT_GRACE_SECONDS 30

/* What only berth submit takes. */
struct queueing {
	const char *scheduler, *queue, *account, *mpi;
	unsigned nodes, tasks; /* 0: not given */
	struct array array;
	struct words native;
	bool wait, direct;
};

/* What only berth dataset takes. */
struct publishing {
	const char *version, *description, *license, *group;
	bool pack, add, delete_data, restore;
};

/* How a job differs from one of berth run, for the front ends that want other things seen. */
struct outlook {
	bool no_system_mounts, no_workdir, no_site_binds, no_datasets, no_placeholders, no_home;
	const char *home;	 /* in the job; NULL: the user's */
	const char *directory;	 /* where it starts; NULL: the working directory */
	const char *device_kind; /* all that it may use of this kind, if there are any */
	bool no_other_devices;
};

struct planner;
struct outcome;

/* Apptainer's rules for what a job sees and is started with. They take the place of berth's own two
 * stations. */
struct rules {
	int (*plan_view)(struct planner *, struct error *);
	int (*plan_process)(struct planner *, struct error *);
	/* In place of what berth says and exits with. failure is NULL unless the job could not be
	 * started. */
	int (*conclude)(const struct planner *, const struct outcome *,
			const struct error *failure);
	/* Likewise once a detached one has started. */
	int (*announce)(const struct planner *, pid_t);
	const void *context;
};

/* What only berth build takes. */
struct building {
	struct words arguments, argument_files;
	bool no_test;
};

/* An option as it was typed. */
struct typed_option {
	const struct option *option;
	const char *value; /* NULL for a switch */
};

struct request {
	const char *verb;    /* the command's last word */
	struct words images; /* one, but for berth image */
	struct words command;
	bool use_entrypoint;
	bool is_shell; /* in place of a command */
	const char *name, *log, *error_log;
	bool detach;

	const char *start_directory, *workdir, *pwd;
	struct words binds, datasets;
	struct words unset_env;	 /* patterns */
	struct words no_mounts;	 /* normal paths */
	struct mounts own_binds; /* a front end's, whose paths may hold a colon */
	bool real_home, read_only;
	bool as_root;
	struct words overlays;
	const char *save;
	const char *workspace;	  /* where the changes to the root go, to be saved */
	struct copy_ops copy_ops; /* in place of a command */
	struct outlook outlook;
	const struct rules *rules; /* or NULL */
	int namespaces;

	struct words env, env_files;
	bool clean_env;

	struct device_spec gpus, fpgas;
	struct words devices, xclbins;
	struct annotations annotations;

	uint64_t memory_bytes;
	unsigned cpus;
	double seconds, grace_seconds; /* below 0: not given */

	enum pull_policy pull;
	const char *platform, *output;
	bool unpack, plain_http, all, force;

	const char *keep, *report;
	bool no_keep;
	bool apparmor, dry_run, show_secrets, json, quiet, verbose, help;

	struct queueing queueing;
	struct publishing publishing;
	struct building building;
	struct LIST_OF(struct typed_option) typed;
	bool fuse_refused; /* by the host, at an earlier attempt */
	bool preflight;	   /* only find out whether the job would start */
};

#define REQUEST_DEFAULTS ((struct request){ .seconds = -1, .grace_seconds = -1 })

static inline bool request_may_use_fuse(const struct request *request)
{
	return !request->fuse_refused && access("/dev/fuse", R_OK | W_OK) == 0;
}

static inline bool request_leaves_out(const struct request *request, const char *target)
{
	return words_contain(&request->no_mounts, target);
}
