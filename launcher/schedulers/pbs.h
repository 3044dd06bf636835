/* What OpenPBS and Torque print. */
#pragma once

/* An attribute's value in the output of qstat -f, which may be NULL. NULL if it is not there. */
const char *qstat_attribute(const char *listing, const char *name);
