/* What the job gives up: every capability, any way to gain one, and a few system calls. */
#pragma once

#include "runtime/base/error.h"

int privileges_drop(struct error *err);
/* Before that: lets the programs that we start have our capabilities in the job's namespaces. */
int privileges_pass_on(struct error *err);
