/* A job on its way to a scheduler, and what each scheduler's backend does with it. */
#pragma once

#include "launcher/planning/planner.h"
#include "launcher/request/context.h"
#include "launcher/request/options.h"
#include "launcher/request/request.h"
#include "launcher/request/verb_options.h"

struct queued_fpgas {
	struct device_spec asked; /* of the scheduler */
	const char *resource;	  /* its name for those; NULL: as for any wish */
	const char *on_node;	  /* for berth run --fpgas; or NULL */
	const char *reason;	  /* NULL unless a file of the job's decided */
	bool are_scripted;	  /* the user's own --gres has some */
};

struct admission_watch {
	const char *job_uid; /* NULL unless Kueue manages the Job, and may be asked */
	const char *reason_told;
	unsigned evictions_told;
};

struct submission {
	const struct request *request;
	const struct queue_options *queue;
	const struct typed_options *typed;
	const struct context *context;
	const struct planned_job *job; /* what the job would see if it ran here */
	const char *directory; /* where berth was started, and so where relative paths start */
	const char *default_name;
	unsigned nodes, tasks;	 /* at least 1 */
	struct words directives; /* the #SBATCH and #PBS lines of the user's script */
	struct queued_fpgas fpgas;

	const char *image;	/* pinned, once it has been pulled */
	struct words command;	/* berth run, and all that follows */
	struct words variables; /* NAME=VALUE, which that command needs */
	struct words secrets;	/* likewise, but their values stay out of the document */

	/* The backend's: */
	bool needs_own_timer; /* the scheduler cannot be told the time limit exactly */
	const char *client;   /* sbatch, qsub or kubectl */
	struct words options; /* for it */
	const char *document; /* the batch script or manifest */
	const char *job_id;
	const char *own_status_file; /* OpenPBS: made by a job whose status looks like a kill's */
	const char *secret_name;     /* Kubernetes: of the Secret that holds those */
	const char *place;	     /* its cluster or namespace, or NULL */
	int status;		     /* so far the highest of the job's elements */
	const char *ending;	     /* what the scheduler says of that one, or NULL */
	bool told_why_pending;
	struct admission_watch admission;
};

struct backend {
	const char *name, *client;
	const char *directives; /* patterns for the lines of a script that it reads */
	/* Fills in command, variables, options and document, or refuses. Asks nobody. */
	int (*describe)(struct submission *, struct error *);
	/* Fills in job_id. */
	int (*hand_in)(struct submission *, struct error *);
	/* Updates status. Returns 1 once the job has ended. EAGAIN means that asking failed. */
	int (*poll)(struct submission *, struct error *);
	/* The jobs that wait or run in place, which may be NULL. PBS's ids lack the server's name.
	 */
	int (*list_unfinished)(const char *place, struct words *jobs, struct error *);
};

extern const struct backend slurm_backend, openpbs_backend, torque_backend, slurm_qsub_backend,
	kubernetes_backend;

/* By --scheduler, the config, or the client on PATH. *client may be a bare name, if none is there.
 */
int backend_choose(const char *name, const struct backend **backend, const char **client,
		   struct error *err);

/* The value of Slurm's --gres that the user's script, variables or --native give; or NULL. */
const char *slurm_own_gres(const struct words *directives, const struct queue_options *queueing);
/* Slurm's, which its qsub needs too. */
int slurm_poll(struct submission *submission, struct error *err);
int slurm_list_unfinished(const char *cluster, struct words *jobs, struct error *err);
