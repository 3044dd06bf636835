/* Repairs what an upload does to scripts: it drops execute bits, and may bring CRLF line ends. */
#pragma once

#include "launcher/project/job_scripts.h"

/* This is done before the start, because a shell script goes on after a call that has failed. */
void plan_uploaded_project(const struct job_scripts *scripts, const char *workdir, bool dry_run,
			   struct plan *plan);
