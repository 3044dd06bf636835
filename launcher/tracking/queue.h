/* What berth job asks of a scheduler about the jobs in the history. */
#pragma once

#include "launcher/history/entry.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

/* The task of a row that is about all of an array's tasks that have no row of their own. */
#define OTHER_TASKS "*"

struct queue_row {
	const char *id;	  /* as queue_short_id gives it */
	const char *task; /* an index, OTHER_TASKS, or empty for a job that is no array */
	enum job_phase phase;
	unsigned status;
	const char *remark;  /* why it waits or has ended; or NULL */
	bool is_by_position; /* task counts from 0, whatever indices the user asked for */
};

struct queue_rows LIST_OF(struct queue_row);

/* place is the cluster or the namespace, and may be empty. */
struct queue {
	const char *scheduler, *title;
	/* Calls the scheduler once, for these jobs at least. Those that it has forgotten get no
	 * row. */
	int (*list)(const char *place, const struct words *ids, struct queue_rows *rows,
		    struct error *err);
	/* Adds what takes further calls to the row of one job. It may be NULL. */
	void (*explain)(const char *place, struct queue_row *row);
	/* task is NULL for the whole job. */
	int (*cancel)(const char *place, const char *id, const char *task, struct error *err);
};

extern const struct queue slurm_queue, pbs_queue, kubernetes_queue;

/* Replaces berth by kubectl logs. position is that of an array's task, or NULL. */
int kubernetes_print_logs(const char *place, const char *id, const char *position, bool follow,
			  struct error *err);

/* PBS spells one job's id in several ways, with or without a server and an index. */
static inline const char *queue_short_id(const char *id)
{
	return text_before(id, ".[");
}
