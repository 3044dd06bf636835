/* Open descriptors between processes. Failures are in errno. */
#pragma once

int descriptor_send(int socket, int fd);
/* ECONNRESET if the other end closed without sending one. */
int descriptor_receive(int socket);

/* Closes first and every descriptor above it. */
void descriptors_close_from(int first);
/* Opens /dev/null on any of 0, 1 and 2 that is closed, so that no file of ours lands there. */
void descriptors_fill_standard(void);
