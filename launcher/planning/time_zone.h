/* Gives the job the host's time zone. */
#pragma once

#include "runtime/plan/plan.h"

/*
 * libc reads /etc/localtime. Java, R and tzlocal read where it links to, or /etc/timezone, and look
 * that name up. So all three name the host's zone, and the image gets the zone's file if need be.
 */
void plan_time_zone(struct plan *plan);
