/* Which images may be used. berth-policy(7) has the rules. */
#pragma once

#include "images/index/name.h"
#include "runtime/base/memory.h"

#define UNSIGNABLE                                                                                 \
	"only a SIF, or an image in a registry, can be signed; make a SIF of it with berth pull "  \
	"-o FILE.sif, and sign that"
#define CHANGED_MEANWHILE "the file changed while its signature was checked; try again"

struct image_policy {
	struct words trusted_keys;	 /* paths */
	struct words allowed_registries; /* HOST[/PREFIX] */
	/* Each is the config file that makes the rule, or NULL if there is no such rule. */
	const char *registries_file, *signature_file;
};

/* Fails if the name is that of a registry or a server which the policy does not allow. */
int policy_check_origin(const struct image_policy *policy, const struct image_name *name,
			struct error *err);
/* Adds to the reason why an image has no valid signature that the policy needs one. Returns -1. */
int policy_refuse_unsigned(const struct image_policy *policy, struct error *err);
