/* Decompresses what every start reads, the loader and the C library, before the job asks for it. */
#pragma once

#include "images/squashfs/reader.h"

void squashfs_warm_up(struct squashfs_reader *reader);
