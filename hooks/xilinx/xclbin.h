/* What an xclbin says of the shell that it was built for. */
#pragma once

#include "runtime/base/file.h"

struct xclbin {
	const char *platform;	 /* may be empty */
	struct words interfaces; /* UUIDs, as uuid_normal gives them; none in an old file */
	bool for_emulation;
};

int xclbin_read(int fd, struct xclbin *xclbin, struct error *err);

/* Lower case, without dashes. */
const char *uuid_normal(const char *text);
