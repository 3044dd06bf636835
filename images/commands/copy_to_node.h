/* The verbs that copy from shared storage to this node. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/*
 * For berth-mount, beside a job. The image is standard input and the job's read log is standard
 * output. It fails only if it should be tried again.
 */
int command_keep_hot(const struct image_request *request, struct store *store, struct error *err);
/* For berth-mount: makes room for the copy of a pack that a job is reading. */
int command_reserve(const struct image_request *request, struct store *store, struct error *err);

/*
 * Copies the dataset ROOT/NAME with the request's version, or else the one at that path. It answers
 * with JSON, which has "declined" if a job should read from the server instead.
 */
int command_stage(const struct image_request *request, struct store *store, struct error *err);
/* Copies the hot files of a SIF that has a profile, or else all of it. It answers with JSON. */
int command_warm(const struct image_request *request, struct store *store, struct error *err);
