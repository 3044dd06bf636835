/* A directory that is a root file system. Jobs use it in place, and only a pull reads its layer. */
#pragma once

#include "images/sources/source.h"

int directory_source_open(struct source *source, struct error *err);
