/* The options that describe a job, in groups, so that each planning step gets only its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/plan/plan.h"

enum pull_policy { PULL_MISSING, PULL_ALWAYS, PULL_NEVER };

struct image_options {
	enum pull_policy pull;
	const char *platform;
	bool unpack, plain_http;
};

struct mount_options {
	const char *workdir;
	struct words binds;
	struct words no_mounts; /* absolute and normalised */
	bool real_home;
};

struct root_options {
	bool read_only, as_root, writable;
	struct words overlays;
	const char *save;
};

struct environment_options {
	struct words env, env_files;
	struct words unset_env; /* patterns */
	bool clean_env;
};

struct command_options {
	const char *pwd, *app;
	bool use_entrypoint;
};

/* The value of --gpus or --fpgas: all, none or [MODEL:]COUNT. */
struct device_spec {
	const char *text; /* NULL if the option was not given */
	const char *model;
	unsigned count;
	bool all;
};

struct device_specs LIST_OF(struct device_spec);

struct device_options {
	struct device_spec gpus, fpgas;
	struct words devices, xclbins;
	struct annotations annotations;
};

/* A time for which 0 is not the same as leaving the option out. */
struct duration {
	bool is_given;
	double seconds;
};

struct limit_options {
	uint64_t memory_bytes;
	unsigned cpus;
	struct duration time, grace;
};

struct result_options {
	const char *keep, *report;
	bool no_keep;
};

/* A zeroed value stands for a command line without options. */
struct job_options {
	struct image_options image;
	struct mount_options mounts;
	struct words datasets;
	bool stage;
	struct root_options root;
	struct environment_options environment;
	struct command_options command;
	struct device_options devices;
	struct limit_options limits;
	struct result_options results;
	int namespaces; /* CLONE_NEW* */
	const char *name;
	const char *start_directory; /* from --chdir */
	bool dry_run, show_secrets;
};

struct detach_options {
	bool is_detached;
	const char *log;
	const char *error_log; /* NULL if standard error goes to the log too */
};
