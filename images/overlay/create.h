/* Makes an empty overlay file, or adds one to a SIF. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"
#include "runtime/base/words.h"

struct new_overlay {
	const char *path;
	uint64_t size;
	bool is_sparse;
	bool is_roots; /* the directories belong to root, as Apptainer's --fakeroot needs them */
	struct words directories;
};

int overlay_create(const struct new_overlay *wanted, struct error *err);
