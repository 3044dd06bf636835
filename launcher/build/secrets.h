/* The values of berth build --secret. They stay in memory, and reach only the steps that ask. */
#pragma once

#include "runtime/base/file.h"

struct secret {
	const char *id;
	struct bytes value;
};

struct secrets LIST_OF(struct secret);

/* Each word is id=ID, followed by ,src=FILE or ,env=VARIABLE. */
int secrets_read(const struct words *options, struct secrets *secrets, struct error *err);
const struct secret *secrets_find(const struct secrets *secrets, const char *id);
