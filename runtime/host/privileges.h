/* What the job gives up: every capability, any way to gain one, and a few system calls. */
#pragma once

#include "runtime/base/error.h"
#include <stdbool.h>

/* As root it keeps those over files, and the calls that need more ids than its one seem to succeed.
 */
int privileges_drop(bool as_root, struct error *err);
/* Before that: lets the programs that we start have our capabilities in the job's namespaces. */
int privileges_pass_on(struct error *err);
