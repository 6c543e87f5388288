/* CRC-32C (Castagnoli), with the CPU's instruction where there is one. */
#ifndef ERGON_FORMAT_RECORD_CRC32C_H
#define ERGON_FORMAT_RECORD_CRC32C_H

#include <stddef.h>
#include <stdint.h>

uint32_t crc32c(const void *data, size_t size);

/* The same result without the instruction. */
uint32_t crc32c_portable(const void *data, size_t size);

#endif
