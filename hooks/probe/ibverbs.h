/* The probe's step for the image's rdma-core. */
#pragma once

#include "hooks/probe/probe.h"

step_function verbs_sees;
