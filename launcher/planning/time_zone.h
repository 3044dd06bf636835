/* Gives the job the host's time zone. */
#pragma once

#include "runtime/plan/plan.h"

/* libc reads /etc/localtime. Java, R and tzlocal look up the name that it links to, or the name in
 * /etc/timezone. So all of these name the host's zone, and the image gets the zone's file if it
 * lacks it. */
void plan_time_zone(struct plan *plan);
