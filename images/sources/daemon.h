/* Gets an image from the host's docker or podman. */
#pragma once

#include "images/index/name.h"

/* Writes what docker save prints to fd. It fails if nothing arrives for stall_seconds. */
int daemon_save(const struct image_name *name, double stall_seconds, int fd, struct error *err);
