/* Rates how well a directory's file system can hold what a job writes. */
#pragma once

enum fitness { UNFIT, HOLDS_NO_OVERLAY, IN_MEMORY, LOCAL_DISK };

/* path may be NULL. */
enum fitness storage_fitness(const char *path);
