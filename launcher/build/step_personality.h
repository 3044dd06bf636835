/* The rules for a Dockerfile's RUN. It sees the image's own /tmp and home, and no default of
 * berth's. */
#pragma once

#include "launcher/planning/personality.h"

struct step_settings {
	struct words variables; /* NAME=VALUE */
	struct mounts mounts;
	bool runs_env_scripts;
};

/* The personality borrows the settings. */
struct personality step_personality(const struct step_settings *settings);
