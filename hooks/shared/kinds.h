/* What each folder for a kind of device offers. */
#pragma once

#include "hooks/shared/protocol.h"

extern const struct verbs amdgpu_verbs, nec_verbs, nvidia_verbs, rdma_verbs, xilinx_verbs;
