/* AMD's GPUs, as the KFD driver lists them. */
#pragma once

#include "hooks/shared/cards.h"

/* In ROCm's order, which is not the PCI order. Those that a device cgroup hides come last. */
struct cards topology_read(void);
/* An attribute of the GPU at this PCI address; -1 if it has none. Allocates nothing. */
long long topology_number(const char *address, const char *name);
