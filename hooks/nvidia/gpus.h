/* NVIDIA's GPUs and MIG slices, as the loaded driver lists them. */
#pragma once

#include "hooks/shared/cards.h"

/*
 * Lists the GPUs in PCI order, with a MIG GPU replaced by its slices. A slice's id is its UUID.
 * Memory sizes are read only with details, because NVML is slow to start.
 */
struct cards gpus_read(bool details);
