/* The special kinds of job. Each function returns a copy of a request, changed to be that kind. */
#pragma once

#include "launcher/request/request.h"

/* The changes to the root go to a workspace, from which they will be saved as an image. */
struct request request_for_saving(struct request request, const char *workspace);
/* The job is a build's step or test. It runs as root, and sees only the host paths it asks for. */
struct request request_for_build(struct request request);
/* The job runs here and now, to find something out about a job that will later run on a node. */
struct request request_for_probe(struct request request);
/* The job goes as far as the exec of its command, to find out whether it would start on a node. */
struct request request_for_preflight(struct request request);
/* The job's changes go to the workspace, and from there to an overlay file. */
struct request request_for_overlay_file(struct request request, const char *workspace);
/* The job changes a sandbox itself. */
struct request request_for_sandbox(struct request request);
