/* NVIDIA's GPUs and MIG slices, as the loaded driver lists them. */
#pragma once

#include "hooks/shared/cards.h"

/* NULL if no driver is loaded. */
const char *driver_version(void);

/*
 * In PCI order, with a GPU's slices in its place. A slice's id is its UUID. Memory is read only
 * with details, as NVML takes long to start.
 */
struct cards gpus_read(bool details);
