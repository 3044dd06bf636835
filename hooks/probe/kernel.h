/* The probe's steps that need no vendor library: they test device nodes and query the driver. */
#pragma once

#include "hooks/probe/probe.h"

step_function nodes_present, nodes_open, nodes_absent, attribute_reads;
step_function drm_answers, kfd_answers, nvidia_answers;
