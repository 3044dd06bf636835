/* DSSE, the JSON envelope in which Apptainer and cosign keep a signed payload. */
#pragma once

#include "images/signing/keys.h"
#include "runtime/base/json.h"

/* The most that is read of one signature. */
#define SIGNATURE_SIZE_MAX MIB

/* Returns the text of an envelope, or NULL on failure. */
const char *envelope_seal(const struct key *key, const char *type, const char *payload,
			  struct error *err);

bool envelope_has_type(const json_t *envelope, const char *type);
/*
 * Returns the key that signed the envelope, or NULL if none of these did. Only after a success is
 * the payload parsed. It is NULL if it is no JSON.
 */
const struct key *envelope_open(const json_t *envelope, const char *type, const struct keys *keys,
				const json_t **payload);
