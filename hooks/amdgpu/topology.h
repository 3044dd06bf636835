/* AMD's GPUs, as the KFD driver lists them. */
#pragma once

#include <stdbool.h>

#include "runtime/base/memory.h"

#define KFD_TOPOLOGY "/sys/devices/virtual/kfd/kfd/topology"

struct gpu {
	const char *address; /* PCI */
	const char *uuid;    /* NULL if it has none */
	const char *model;
	const char *node; /* /dev/dri/renderD... */
};

struct gpus LIST_OF(struct gpu);

/* In ROCm's order, which is not the PCI order. Those that a device cgroup denies are left out. */
struct gpus topology_read(const char *directory);
const struct gpu *gpus_find(const struct gpus *gpus, const char *address);
