/* Decompresses the loader and the C library, which every start reads, before the job needs them. */
#pragma once

#include "images/squashfs/reader.h"

void squashfs_warm_up(struct squashfs_reader *reader);
