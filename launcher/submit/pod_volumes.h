/* The host's paths that a pod needs, as its volumes. */
#pragma once

#include "launcher/submit/submission.h"
#include "runtime/base/json.h"

/* Where the berth in a pod has its cache and scratch. */
#define POD_CACHE "/var/cache/berth"

/* Fills the pod's array of volumes, and its container's of mounts. */
int pod_volumes_describe(const struct submission *submission, json_t *volumes, json_t *mounts,
			 struct error *err);
