/* Passes file descriptors between processes, and closes them. Failures are reported in errno. */
#pragma once

int descriptor_send(int socket, int fd);
/* Fails with ECONNRESET if the other end closed without sending a descriptor. */
int descriptor_receive(int socket);

/* Closes every descriptor whose number is first or higher. */
void descriptors_close_from(int first);
/* Opens /dev/null on any of 0, 1 and 2 that is closed, so that no other file gets those numbers. */
void descriptors_fill_standard(void);
