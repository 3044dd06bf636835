/* Builds a sandbox: an image as a directory, which a job can change with --writable. */
#pragma once

#include "launcher/build/build.h"

/* asked->output names the directory. With force, an older sandbox there is replaced. */
int build_sandbox(const struct build_request *asked, bool force, struct error *err);
