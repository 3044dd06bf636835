/* The GPUs that ROCm's variables would leave to a process outside any container. */
#pragma once

#include "hooks/amdgpu/topology.h"
#include "runtime/base/error.h"

/* In the variables' order. Under a scheduler, a job with none of them set has no GPU. */
int visibility_filter(const struct gpus *usable, bool scheduled, struct gpus *visible,
		      struct error *err);
