/* The probe's steps for CUDA. They test the job's libcuda and the image's toolkit. */
#pragma once

#include "hooks/probe/probe.h"

step_function cuda_sees, cuda_toolkit, cuda_copies;
