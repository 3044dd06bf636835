/* The job's /etc/passwd and /etc/group: the image's, with the user in them. */
#pragma once

#include "runtime/base/file.h"
#include "runtime/plan.h"

struct bytes accounts_passwd(int image, const struct identity *identity);
struct bytes accounts_group(int image, const struct identity *identity);
