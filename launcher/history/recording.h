/*
 * Records one job of berth run: once as it starts, and once more when it has ended. All writing is
 * done in the background, so that a full or dead home cannot fail the job or hold it up.
 */
#pragma once

#include "launcher/history/entry.h"
#include "launcher/history/usage_series.h"
#include "launcher/planning/planner.h"
#include "runtime/base/background.h"
#include "runtime/host/processes.h"

struct recording {
	const struct planned_job *job;
	const char *history; /* NULL if nothing is recorded */
	pid_t pid;
	double started_at, started_at_unix;
	double begun_at; /* when the record of the start was handed to the writer; or 0 */
	struct background writer;
	struct processes *helpers;
	struct usage_meter meter;
	struct usage_series usage;
};

struct recorded_ending {
	const struct outcome *outcome;
	json_t *report;
	struct words reasons;
	/* The scheduler's id for the next attempt, if the job has been queued again; or NULL. */
	const char *resumed_as;
};

void recording_prepare(struct recording *self, const struct planned_job *job);
/* The task adds the processes that it starts to helpers. Its run may be NULL. */
struct periodic_task recording_task(struct recording *self, struct processes *helpers);
/* Whether the job that has ended gets a record. If so, call recording_finish. */
bool recording_is_due(const struct recording *self, const struct outcome *outcome);
void recording_finish(struct recording *self, const struct recorded_ending *ending);

enum job_phase job_phase_of(const struct outcome *outcome);
