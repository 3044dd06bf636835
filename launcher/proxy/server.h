/* Runs a scheduler's command on the host for a berth-proxy in the job; see protocol.h. */
#pragma once

#include "launcher/planning/planner.h"
#include "runtime/supervision/listener.h"

/* The handler is empty unless the plan has the scheduler's commands. */
struct call_handler proxy_handler(const struct planned_job *job);
