/* What RUN --mount asks for. */
#pragma once

#include "launcher/build/step.h"
#include "launcher/build/step_personality.h"

/* The caches that a step has mounted, which are held until it ends. */
struct held_caches LIST_OF(int);

/* Adds the mounts to the key, with the contents of binds, but not those of caches and secrets. */
int step_mounts_extend_key(const struct step_inputs *in, struct words *key, struct error *err);
/* Makes the mounts, copying the binds' files into the workspace. It extends key in the same way. */
int step_mounts_prepare(const struct step_inputs *in, const char *workspace, struct words *key,
			struct step_settings *settings, struct held_caches *held,
			struct error *err);
/* Records the caches' sizes for eviction, and unlocks them. */
void step_mounts_release(struct held_caches *held);
