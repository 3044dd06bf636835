/* Repairs scripts that an upload has left without execute bits or with CRLF line ends. */
#pragma once

#include "launcher/project/job_scripts.h"

/* This is done before the job starts, because a shell script carries on after a failed call. */
void plan_uploaded_project(const struct job_scripts *scripts, const char *workdir, bool dry_run,
			   struct plan *plan);
