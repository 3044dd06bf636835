/* The probe's steps for the job's XRT. They use only calls that every release from 2.13 has. */
#pragma once

#include "hooks/probe/probe.h"

step_function xrt_sees, xrt_copies;
