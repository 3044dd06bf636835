/* The probe's steps for the image's ROCm. They use HSA, on which HIP and OpenCL are both built. */
#pragma once

#include "hooks/probe/probe.h"

step_function rocm_sees, rocm_copies;
