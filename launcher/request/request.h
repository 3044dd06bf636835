/* A job that a front end wants started. It is made once, and planning only reads it. */
#pragma once

#include "launcher/request/job_options.h"
#include "launcher/request/options.h"
#include "launcher/request/submitted_job.h"
#include "runtime/base/error.h"

/* How the job's file system differs from the one that berth run gives. */
struct view_policy {
	bool no_system_mounts, no_workdir, no_site_binds, no_home, no_tmp, no_placeholders;
	bool only_named_datasets;
	const char *home;      /* the home in the job, or NULL for the user's */
	const char *directory; /* where the job starts, or NULL for the working directory */
	struct mounts binds;   /* added by the front end; their paths may hold a colon */
};

struct device_policy {
	const char *kinds;	/* patterns; the job gets every usable device of these kinds */
	bool only_if_asked;	/* a device that the scheduler allocated is not given by default */
	bool keeps_root_clean;	/* no OCI hook may run, and no emulator's software is mounted */
	bool checks_files_only; /* the devices are another node's, so none is listed or injected */
};

/*
 * How a job differs from one of berth run in ways that no option gives. Planning reads these
 * facts, and never asks which command or mode they come from. modes.h sets most of them.
 */
struct job_policy {
	struct view_policy view;
	struct device_policy devices;
	const char *workspace; /* the directory that takes the changes to the root, or NULL */
	/* With --root, the command starts as this USER[:GROUP] of the image. It may be NULL. */
	const char *image_user;
	bool moves_used_directories; /* as in the plan */
	bool keeps_nothing;	     /* files written outside the binds are thrown away */
	bool ignores_allocation_limits;
	bool creates_no_directories; /* none is made on the host for home_paths or model caches */
	bool avoids_node_cache;	     /* no dataset is unpacked or linked in this node's cache */
	bool stops_before_exec;
	bool is_build_stage; /* its base has passed the site's policy, and it has no signature */
};

struct request {
	const char *image;
	/* The job runs a command, a shell or copy_ops. With none of them, it runs the image's
	 * command. */
	struct words command;
	bool is_shell;
	struct commands choices; /* in place of a command: the first that the image has */
	struct copy_ops copy_ops;
	struct job_options options;
	struct detach_options detach;
	struct job_policy policy;
	struct pins pins;
	struct submitted_job submitted;
	const struct typed_options *typed; /* for the history; NULL unless they are berth's own */
};

/* The operands are IMAGE [--] [COMMAND [ARG...]]. */
struct request request_from_operands(const struct job_options *options,
				     const struct words *operands);
/* Fails if an option seems to have been typed where the image or the command belongs. */
int request_check_operands(const struct request *request, struct error *err);
/* Returns the image as it was typed, but without any password. */
const char *request_image_for_display(const struct request *request);

/* Returns the position in the command of what may be a script, as in "job.sh" or "bash job.sh". */
size_t request_script_word(const struct request *request);
/* Returns a name for a job that has none, which every scheduler accepts. */
const char *request_default_name(const struct request *request);

static inline bool request_may_create_directories(const struct request *request)
{
	return !request->options.dry_run && !request->policy.creates_no_directories;
}
