/* Builds the job's /etc/passwd and /etc/group by adding the user to the image's files. */
#pragma once

#include "runtime/base/file.h"
#include "runtime/plan/plan.h"

struct bytes accounts_passwd(int image, const struct identity *identity);
struct bytes accounts_group(int image, const struct identity *identity);

/* Returns the home of an OCI config's User, or NULL. The user is a name, a number or NULL. */
const char *accounts_home(int image, const char *user);
