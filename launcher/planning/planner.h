/* From a request to a plan, one station after another. On the host it only makes directories and
 * fills the cache. */
#pragma once

#include "images/index/lookup.h"
#include "launcher/datasets/site_datasets.h"
#include "launcher/devices/leases.h"
#include "launcher/devices/needs.h"
#include "launcher/project/job_scripts.h"
#include "launcher/request/config.h"
#include "launcher/request/request.h"
#include "launcher/schedulers/allocation.h"
#include "launcher/storage/servers.h"
#include "runtime/job/job.h"

struct planner {
	struct request request;
	struct user user;
	struct config config;
	struct servers servers; /* those that have been asked so far */
	struct allocation allocation;
	struct image image;

	struct plan plan;
	int job_state;	      /* for the plan; 0: none */
	const char *job_id;   /* as berth ps shows it */
	const char *workdir;  /* on the host, free of links */
	enum refusal refusal; /* why planning failed, if a changed request may work */
	bool has_new_scripts; /* an overlay or a bind brings some to /.singularity.d */
	struct hooks hooks;
	struct oci_hook_files oci_files;
	struct needs needs;
	struct leases leases;
	const char *device_offer; /* NULL, or how to ask for devices that the job could have had */
	const char *dataset_advice; /* likewise for datasets */

	struct job_scripts scripts;
	/* What the job writes below these and no bind takes, is copied to the host afterwards. */
	struct words home_paths;

	/* For the report: */
	struct devices devices;
	struct datasets datasets;
};

/* First of all, and once. Without it the plan is for no scheduler. */
int planner_read_allocation(struct planner *planner, struct error *err);
/* All that needs no image, so that a mistake is found before a long import. */
int planner_start(struct planner *planner, struct error *err);
/* The rest, once planner->image is there. */
int planner_finish(struct planner *planner, struct error *err);

/* What every request to a hook holds. */
json_t *planner_hook_request(const struct planner *planner);

/* All of the node's devices, in detail. One hook that fails does not hide the others'. */
int plan_device_survey(struct planner *planner, struct listing *listing, struct error *err);
/* image is its root, or NULL while there is none. */
int plan_device_needs(struct planner *planner, const char *image, struct error *err);
int plan_check_squashfs(const char *path, struct error *err);
int plan_parse_configured_bind(const struct setting *bind, struct mount *mount, struct error *err);

/* The stations. */
int plan_datasets(struct planner *planner, struct error *err);
int plan_device_choice(struct planner *planner, struct error *err);
int plan_devices(struct planner *planner, struct error *err);
int plan_hooks(struct planner *planner, struct error *err);
int plan_layers(struct planner *planner, struct error *err);
int plan_limits(struct planner *planner, struct error *err);
void plan_mpi_directories(struct planner *planner);
int plan_scratch(struct planner *planner, struct error *err);
void plan_system_mounts(struct plan *plan, bool with_terminal);
int plan_workdir(struct planner *planner, struct error *err);
int plan_configured_binds(struct planner *planner, struct error *err);
void plan_dead_bind(struct plan *plan, const struct mount *bind, const char *outage);
int plan_user_mounts(struct planner *planner, struct error *err);
int plan_check_left_out(const struct planner *planner, struct error *err);
void plan_placeholders(struct plan *plan);
int plan_user_environment(struct planner *planner, struct error *err);
void plan_inherited_environment(struct planner *planner);
void plan_without_users_packages(struct plan *plan);
void plan_inner_mpirun(const struct allocation *allocation, struct plan *plan);
void plan_named_paths(struct planner *planner);
void plan_time_zone(struct plan *plan);
void plan_thread_counts(struct planner *planner, unsigned threads, struct origin origin);
void plan_interactive(struct planner *planner);
/* Reads them unless that has been done. It has to follow the planning of the mounts. */
void plan_scripts(struct planner *planner);
void plan_uploaded_project(struct planner *planner);
void plan_unseen_arguments(struct planner *planner);
int plan_command(struct planner *planner, struct error *err);
