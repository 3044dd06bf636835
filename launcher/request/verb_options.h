/* The options of each of berth's verbs. option_table.c says how they are typed. */
#pragma once

#include "launcher/request/job_options.h"
#include "launcher/schedulers/array.h"

struct run_options {
	struct job_options job;
	struct detach_options detach;
};

struct queue_options {
	const char *scheduler, *queue, *account, *mpi;
	unsigned nodes, tasks; /* 0 if not given */
	struct array array;
	unsigned resumes;
	bool snapshot;
	struct words native;
	bool wait, direct, interactive, jupyter;
};

struct rerun_options {
	const char *image;
	bool only_failed, current_code, runs_here, is_confirmed;
};

/* For berth submit and berth job rerun. */
struct submit_options {
	struct job_options job;
	struct queue_options queue;
	struct rerun_options rerun;
};

/* For berth job list and berth job logs. */
struct history_options {
	double since; /* Unix time, or 0 */
	bool only_failed, all, follow;
};

/* For berth module and berth kernel. */
struct wrapper_options {
	struct job_options job;
	const char *output;
};

struct build_options {
	struct job_options job;
	struct words arguments, argument_files;
	struct words tags, secrets;
	const char *output, *file, *sandbox, *target, *from, *ssh;
	bool no_test, no_cache, check, shell;
};

struct exec_options {
	const char *workdir;
	struct words env;
};

struct stop_options {
	struct duration grace;
};

/* For berth pull, push, sign and image. */
struct store_options {
	struct image_options image;
	const char *output;
	struct words keys;
	bool all, force, dry_run, trusted;
};

/* For berth login and berth logout. */
struct login_options {
	const char *user, *auth_file;
	bool reads_password, plain_http;
};

struct warm_options {
	struct image_options image;
	struct words datasets;
	bool for_all;
};

struct dataset_options {
	const char *version, *description, *license, *group;
	bool pack, add, delete_data, restore, force;
};

struct overlay_options {
	uint64_t size;
	bool sparse, force;
	struct words directories;
};

struct doctor_options {
	bool apparmor_profile;
};

/* Every verb takes these. */
struct common_options {
	bool json, quiet, verbose, help;
};

/* The parser fills in only the member of the union that belongs to the verb. */
struct verb_options {
	struct common_options common;
	union {
		struct run_options run;
		struct submit_options submit;
		struct history_options history;
		struct wrapper_options wrapper;
		struct build_options build;
		struct job_options device_test;
		struct exec_options exec;
		struct stop_options stop;
		struct store_options store;
		struct login_options login;
		struct warm_options warm;
		struct dataset_options dataset;
		struct overlay_options overlay;
		struct doctor_options doctor;
	};
};
