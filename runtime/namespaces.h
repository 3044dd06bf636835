/* What new namespaces need before they are of use, and why a host may refuse them. */
#pragma once

#include <sched.h>

#include "runtime/base/error.h"
#include "runtime/plan.h"

/* From inside: maps the user to itself, and raises a new network's loopback. */
int namespaces_set_up(const struct plan *plan, struct error *err);

/* Turns errno, from the first step that needs a user namespace, into cause and remedy. */
int namespaces_explain_refusal(struct error *err);
