/*
 * The hook for amd.com/gpu. It injects only device nodes, as the image's ROCm needs nothing else.
 */
#pragma once

#include "hooks/shared/protocol.h"

extern const struct verbs amdgpu_verbs;
