/* Parses the output of the qstat of OpenPBS and Torque. */
#pragma once

/* Returns an attribute's value in the output of qstat -f, or NULL. The output may be NULL. */
const char *qstat_attribute(const char *qstat_output, const char *name);
