/*
 * The ids and capabilities that each process of the job seems to have. The emulator keeps every
 * distinct set in a table. A process holds its set's number in the soft RLIMIT_LOCKS, which Linux
 * does not enforce, passes on over fork and exec, and lets the emulator read and set. So no process
 * has to be tracked, and the threads of a process share one set.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/base/owner.h"
#include "runtime/emulation/image_user.h"

#define ID_UNCHANGED UINT32_MAX

struct ids {
	uint32_t real, effective, saved, file;
};

struct capabilities {
	uint64_t effective, permitted, inheritable;
};

struct credentials {
	struct ids user, group;
	struct capabilities capabilities;
	const uint32_t *groups;
	size_t group_count;
	bool keeps_capabilities; /* PR_SET_KEEPCAPS */
};

/* Returns the credentials that the user has after logging in. */
struct credentials credentials_of_user(const struct image_user *user);

/* A process without a known number is root. The groups of the result are permanent. */
struct credentials credentials_of(pid_t thread);
/* This also knows the effective uid of a process whose set is in another emulator's table. */
struct owner credentials_effective_ids(pid_t process);
/* Returns 0 or a negated errno, which suits as a call's result. It fails under a hard limit. */
long credentials_store(pid_t thread, const struct credentials *credentials);

static inline bool credentials_allow(const struct credentials *credentials, int capability)
{
	return credentials->capabilities.effective >> capability & 1;
}

bool credentials_have_group(const struct credentials *credentials, uint32_t gid);
/* Changes the credentials as an exec does, once a setuid or setgid bit has had its effect. */
void credentials_apply_exec(struct credentials *credentials);
