/* Random numbers with no state, the same on the host and on the device. */
#pragma once

#ifdef __CUDACC__
#define KP_ANYWHERE __device__ inline
#else
#define KP_ANYWHERE static inline
#endif

KP_ANYWHERE unsigned kp_hash(unsigned counter, unsigned seed)
{
    unsigned long long bits = ((unsigned long long)seed << 32 | counter) * 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
    return (unsigned)(bits >> 32);
}

/* From 0 up to 1, and exact as a float. */
KP_ANYWHERE float kp_uniform(unsigned counter)
{
    return (float)(kp_hash(counter, 1) >> 8) / (1 << 24);
}
