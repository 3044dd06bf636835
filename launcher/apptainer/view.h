/* Plans Apptainer's default mounts: the host's home, current directory, /tmp and /dev. */
#pragma once

#include "launcher/planning/personality.h"

/* For struct personality, whose settings are the action. */
int action_plan_view(const struct personality_inputs *in, struct plan *plan, struct error *err);
