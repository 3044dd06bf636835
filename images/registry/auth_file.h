/* Changes the file of logins that podman, skopeo, Docker and Apptainer share. */
#pragma once

#include "runtime/base/json.h"

/* A missing or empty file gives an empty object. Returns NULL on failure. */
json_t *auth_file_read(const char *path, struct error *err);
/* scope is HOST[/PREFIX]. Removes its logins under any spelling, and returns their number. */
size_t auth_file_remove(json_t *document, const char *scope);
/* basic is USER:PASSWORD in base64. */
void auth_file_set(json_t *document, const char *scope, const char *basic);
