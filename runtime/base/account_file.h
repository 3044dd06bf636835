/* Parses an image's /etc/passwd or /etc/group. Lines without a valid id are skipped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/memory.h"

#define ACCOUNT_FILE_MAX (16 * MIB)

struct account {
	const char *name;
	uint32_t id;
	uint32_t gid;	     /* of a user; 0 if the line has none */
	const char *home;    /* of a user; it may be empty */
	const char *members; /* of a group, with commas between them */
};

struct accounts LIST_OF(struct account);

struct accounts accounts_parse(const char *text);
/* Returns the first entry with this name, or with this id if name is a number, or else NULL. */
const struct account *accounts_find(const struct accounts *accounts, const char *name);
/* Returns whether text is a number that can be a uid or a gid. */
bool account_parse_id(const char *text, uint32_t *id);
