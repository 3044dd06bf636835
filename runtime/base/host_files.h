/* Finds programs and files of the host. Each function returns NULL if there is none. */
#pragma once

/* Returns the first of the blank-separated programs in the first directory of PATH that has any. */
const char *find_on_path(const char *programs);
/* Returns the system's file of CA certificates, where Debian, RHEL or SUSE keeps it. */
const char *host_ca_file(void);
