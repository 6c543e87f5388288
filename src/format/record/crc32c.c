#include "format/record/crc32c.h"

#include <stdbool.h>
#include <string.h>

#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "base/util.h"

#define POLYNOMIAL 0x82f63b78U
#define BIT(crc) ((crc) >> 1 ^ ((crc)&1 ? POLYNOMIAL : 0))
#define NIBBLE(n) BIT(BIT(BIT(BIT(n##U))))

/* The instruction takes three cycles, but another can start in each. So a large input is cut into stripes,
 * several of which are checked at once. */
#define STRIPES 6
#define STRIPED_SIZE_MIN 16384

/* A stripe is a whole number of steps. The factor is x to the power of a step's bits, modulo the polynomial.
 */
#define STEP_SIZE 256UL
#define STEP_FACTOR 0x88e56f72U
#define FACTOR_ONE 0x80000000U

static uint32_t add_bytes(uint32_t crc, const uint8_t *bytes, size_t size)
{
    static const uint32_t table[16] = {NIBBLE(0),  NIBBLE(1),  NIBBLE(2),  NIBBLE(3), NIBBLE(4),  NIBBLE(5),
                                       NIBBLE(6),  NIBBLE(7),  NIBBLE(8),  NIBBLE(9), NIBBLE(10), NIBBLE(11),
                                       NIBBLE(12), NIBBLE(13), NIBBLE(14), NIBBLE(15)};
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return crc;
}

uint32_t crc32c_portable(const void *data, size_t size)
{
    return ~add_bytes(UINT32_MAX, data, size);
}

static bool has_instruction(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    return __builtin_cpu_supports("sse4.2");
#else
    return getauxval(AT_HWCAP) & HWCAP_CRC32;
#endif
}

static uint64_t add_word(uint64_t crc, const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
#if defined(__x86_64__)
    __asm__("crc32q %1, %0" : "+r"(crc) : "rm"(word));
#else
    __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %1" : "+r"(crc) : "r"(word));
#endif
    return crc;
}

/* Modulo the polynomial. */
static uint32_t multiply(uint32_t left, uint32_t right)
{
    uint32_t product = 0;
    for (; left; left <<= 1, right = right >> 1 ^ (POLYNOMIAL & -(right & 1)))
        product ^= right & -(left >> 31);
    return product;
}

static uint32_t add_stripes(const uint8_t *bytes, size_t steps)
{
    const size_t stripe_size = steps * STEP_SIZE;
    uint64_t crcs[STRIPES] = {UINT32_MAX};
    for (const uint8_t *at = bytes; at < bytes + stripe_size; at += sizeof(uint64_t))
        FOR_UNROLLED(stripe, STRIPES)
            crcs[stripe] = add_word(crcs[stripe], at + stripe * stripe_size);
    /* To append a stripe of zeros is to multiply a checksum by this. */
    uint32_t factor = FACTOR_ONE;
    for (uint32_t power = STEP_FACTOR; steps; steps >>= 1, power = multiply(power, power))
        factor = steps & 1 ? multiply(factor, power) : factor;
    uint32_t crc = 0;
    FOR_UNROLLED(stripe, STRIPES)
        crc = multiply(crc, factor) ^ (uint32_t)crcs[stripe];
    return crc;
}

uint32_t crc32c(const void *data, size_t size)
{
    if (!has_instruction())
        return crc32c_portable(data, size);
    const uint8_t *bytes = data;
    size_t steps = size < STRIPED_SIZE_MIN ? 0 : size / (STRIPES * STEP_SIZE);
    uint64_t crc = steps ? add_stripes(bytes, steps) : UINT32_MAX;
    bytes += steps * STRIPES * STEP_SIZE;
    size -= steps * STRIPES * STEP_SIZE;
    for (; size >= sizeof crc; bytes += sizeof crc, size -= sizeof crc)
        crc = add_word(crc, bytes);
    return ~add_bytes((uint32_t)crc, bytes, size);
}
