/* A job that is being submitted, and the interface of each scheduler's backend. */
#pragma once

#include "launcher/code/snapshot.h"
#include "launcher/planning/planner.h"
#include "launcher/request/context.h"
#include "launcher/request/options.h"
#include "launcher/request/request.h"
#include "launcher/request/verb_options.h"

struct queued_fpgas {
	struct device_spec asked; /* what the scheduler is asked for */
	const char *resource;	  /* the scheduler's name for them; NULL means the usual lookup */
	const char *on_node;	  /* for berth run --fpgas; or NULL */
	const char *reason;	  /* for messages; NULL unless one of the job's files decided */
	bool are_scripted;	  /* the user's own --gres asks for FPGAs */
};

struct admission_watch {
	const char *job_uid; /* NULL unless Kueue manages the Job, and may be asked */
	const char *printed_reason;
	unsigned printed_evictions;
};

/* How the command of --interactive or --jupyter differs from berth run; see interactive.h. */
struct interactive_job {
	const char *verb;	/* NULL for run */
	struct words arguments; /* they follow the image */
	const char *token;	/* these two are for Jupyter in a pod */
	unsigned port;
};

struct submission {
	const struct request *request;
	const struct queue_options *queue;
	const struct typed_options *typed;
	const struct context *context;
	const struct planned_job *job; /* what the job would see if it ran here */
	const char *directory; /* where berth was started, and so where relative paths start */
	const char *default_name;
	/* From the options, or else from the script's directives. */
	const char *name;
	struct array indices;
	unsigned nodes, tasks;	 /* at least 1 */
	struct words directives; /* the #SBATCH and #PBS lines of the user's script */
	struct queued_fpgas fpgas;
	struct interactive_job interactive;

	const char *key;	   /* in the history */
	struct code_source source; /* for a rerun: where the earlier code comes from */
	struct code code;	   /* the working directory's, as it is now */
	struct pins pins;
	bool script_is_secret;
	struct submitted_job submitted;
	double submitted_at;
	const char *output, *errors; /* their files, which may hold {index}, {job} and *; or NULL */

	const char *image;	/* pinned once it has been pulled */
	struct words command;	/* berth run and its arguments */
	struct words variables; /* NAME=VALUE for each variable that the command needs */
	struct words secrets;	/* variables whose values must stay out of the document */

	/* The remaining fields belong to the backend. */
	bool needs_own_timer; /* the scheduler cannot be told the time limit exactly */
	const char *client;   /* sbatch, qsub or kubectl */
	struct words options; /* the client's options */
	const char *document; /* the batch script or manifest */
	const char *job_id;
	/* OpenPBS: the job creates it if its status looks like a kill. */
	const char *own_status_file;
	const char *secret_name; /* Kubernetes: the Secret that holds the secrets */
	const char *place;	 /* the job's cluster or namespace, or NULL */
	int status;		 /* the highest so far among the job's elements */
	const char *ending;	 /* the scheduler's explanation of that status, or NULL */
	bool printed_why_pending;
	struct admission_watch admission;
};

struct backend {
	const char *name, *client;
	const char *directives; /* patterns for the script lines that this scheduler reads */
	/* Fills in command, variables, options and document, or fails. It runs no client. */
	int (*describe)(struct submission *, struct error *);
	/* Queues the job, and fills in job_id. */
	int (*submit)(struct submission *, struct error *);
	/* Updates status. Returns 1 once the job has ended, and 0 before. After a failure, an
	 * err->number of EAGAIN means that polling again may help. */
	int (*poll)(struct submission *, struct error *);
	/* Lists the queued and running jobs in place, which may be NULL. The ids of PBS jobs lack
	 * the server's name. */
	int (*list_unfinished)(const char *place, struct words *jobs, struct error *);
};

extern const struct backend slurm_backend, openpbs_backend, torque_backend, slurm_qsub_backend,
	kubernetes_backend;

/* The value of Slurm's --gres that the user's script, variables or --native give; or NULL. */
const char *slurm_own_gres(const struct words *directives,
			   const struct queue_options *queue_options);
/* Slurm's qsub backend shares these two with the sbatch backend. */
int slurm_poll(struct submission *submission, struct error *err);
int slurm_list_unfinished(const char *cluster, struct words *jobs, struct error *err);
/* The user's SQUEUE_ variables could hide jobs. */
void slurm_unset_filters(void);
