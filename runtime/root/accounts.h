/* The job's /etc/passwd and /etc/group: the image's, with the user in them. */
#pragma once

#include "runtime/base/file.h"
#include "runtime/plan/plan.h"

struct bytes accounts_passwd(int image, const struct identity *identity);
struct bytes accounts_group(int image, const struct identity *identity);

/* The home of an OCI config's User, which is a name or a number and may be NULL; or NULL. */
const char *accounts_home(int image, const char *user);
