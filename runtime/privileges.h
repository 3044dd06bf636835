/* What the job gives up: every capability, any way to gain one, and a few system calls. */
#pragma once

#include "runtime/base/error.h"

int privileges_drop(struct error *err);
