/* The hook for nvidia.com/gpu. The driver is the only NVIDIA software that it needs. */
#pragma once

#include "hooks/shared/protocol.h"

extern const struct verbs nvidia_verbs;
