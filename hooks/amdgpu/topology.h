/* AMD's GPUs, as the KFD driver lists them. */
#pragma once

#include "hooks/shared/cards.h"

/* Lists the GPUs in ROCm's order, not PCI order. GPUs that a device cgroup hides come last. */
struct cards topology_read(void);
/* Reads a number from sysfs for the GPU at this PCI address, or returns -1. Allocates nothing. */
long long topology_number(const char *address, const char *name);
