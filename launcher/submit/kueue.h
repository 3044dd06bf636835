/* Interprets Kueue's Workload for a Job. */
#pragma once

#include "runtime/base/json.h"

#define KUEUE_WORKLOADS "workloads.kueue.x-k8s.io"
#define KUEUE_JOB_LABEL "kueue.x-k8s.io/job-uid"

enum admission_state {
	ADMISSION_UNDECIDED, /* Kueue has not looked at it yet */
	ADMISSION_GRANTED,
	ADMISSION_HELD,
	ADMISSION_IMPOSSIBLE, /* until an administrator changes the queues */
	ADMISSION_DEACTIVATED,
	ADMISSION_OUT_OF_TIME, /* deactivated because it reached its maximum run time */
};

struct admission {
	enum admission_state state;
	const char *reason; /* in Kueue's words; NULL while undecided or granted */
	const char *remedy; /* set for ADMISSION_IMPOSSIBLE */
	/* How often the job has been evicted and requeued, and the reason for the last eviction. */
	unsigned evictions;
	const char *eviction;
};

/* workload may be NULL. */
struct admission kueue_admission(const json_t *workload);
