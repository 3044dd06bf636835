/* berth's own rules for what a job sees and is started with. See berth-run(1). */
#pragma once

#include "launcher/planning/personality.h"

extern const struct personality native_personality;
