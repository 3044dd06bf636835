/* Turns the host paths that a pod needs into its volumes. */
#pragma once

#include "launcher/submit/submission.h"
#include "runtime/base/json.h"

/* Where the berth in a pod has its cache and scratch. */
#define POD_CACHE "/var/cache/berth"

/* With --direct, the key of the frozen script in the Job's Secret. */
#define POD_SCRIPT_KEY "berth.script"

/* Fills the pod's array of volumes, and the container's array of mounts. */
int pod_volumes_describe(const struct submission *submission, json_t *volumes, json_t *mounts,
			 struct error *err);
