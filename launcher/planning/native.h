/* The personality of berth run: its mounts, environment and command. See berth-run(1). */
#pragma once

#include "launcher/planning/personality.h"

extern const struct personality native_personality;
