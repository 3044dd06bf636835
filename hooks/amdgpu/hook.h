/* The hook for amd.com/gpu. It injects only device nodes, which is all the image's ROCm needs. */
#pragma once

#include "hooks/shared/protocol.h"

extern const struct verbs amdgpu_verbs;
