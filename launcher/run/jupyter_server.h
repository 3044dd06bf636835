/* Runs a Jupyter server as a job, and says how to reach it once it listens. */
#pragma once

#include "launcher/request/request.h"

/* The request's command holds Jupyter's options. Returns the exit status, or fails. */
int jupyter_server_run(struct request request, struct error *err);
