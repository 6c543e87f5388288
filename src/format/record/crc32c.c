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
#define STRIPES 4
#define STRIPE_SIZE 8192UL
#define STRIPE_SHIFT 0x28461564U /* x to the power of a stripe's bits, modulo the polynomial */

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
    __asm__("crc32q %1, %0" : "+r"(crc) : "r"(word));
#else
    __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %1" : "+r"(crc) : "r"(word));
#endif
    return crc;
}

/* What a stripe of zeros makes of a checksum: its product with STRIPE_SHIFT. */
static uint32_t pass_stripe(uint32_t crc)
{
    uint32_t product = 0;
    for (uint32_t factor = STRIPE_SHIFT; crc; crc <<= 1, factor = BIT(factor))
        product ^= factor & -(crc >> 31);
    return product;
}

static uint32_t add_stripes(uint32_t crc, const uint8_t *bytes)
{
    uint64_t crcs[STRIPES] = {crc};
    for (size_t at = 0; at < STRIPE_SIZE; at += sizeof(uint64_t))
        FOR_UNROLLED(stripe, STRIPES)
            crcs[stripe] = add_word(crcs[stripe], bytes + stripe * STRIPE_SIZE + at);
    crc = 0;
    FOR_UNROLLED(stripe, STRIPES)
        crc = pass_stripe(crc) ^ (uint32_t)crcs[stripe];
    return crc;
}

uint32_t crc32c(const void *data, size_t size)
{
    if (!has_instruction())
        return crc32c_portable(data, size);
    const uint8_t *bytes = data;
    uint64_t crc = UINT32_MAX;
    for (; size >= STRIPES * STRIPE_SIZE; bytes += STRIPES * STRIPE_SIZE, size -= STRIPES * STRIPE_SIZE)
        crc = add_stripes((uint32_t)crc, bytes);
    for (; size >= sizeof crc; bytes += sizeof crc, size -= sizeof crc)
        crc = add_word(crc, bytes);
    return ~add_bytes((uint32_t)crc, bytes, size);
}
