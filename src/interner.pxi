# A hash table that numbers 64-bit keys 0, 1, 2, ... in the order first seen. All zero is empty.

cdef struct Bucket:
    uint64_t key
    uint64_t successor  # the key's number plus one, so that zero marks a free bucket

cdef struct Interner:
    Bucket *buckets
    uint64_t *keys  # by number
    size_t count
    size_t mask
    int shift


cdef inline uint64_t mix(uint64_t key) noexcept nogil:
    """Spreads every bit of the key over the top bits."""
    key *= 0x9E3779B97F4A7C15ULL
    return (key ^ key >> 32) * 0xD6E8FEB86659FD93ULL


cdef inline int bits_for(uint64_t count) noexcept nogil:
    """The least `bits` with 2**bits >= count."""
    cdef int bits = 0
    while bits < 63 and (<uint64_t>1 << bits) < count:
        bits += 1
    return bits


cdef inline Bucket *find_bucket(const Interner *interner, uint64_t key) noexcept nogil:
    cdef size_t at = mix(key) >> interner.shift
    while interner.buckets[at].key != key and interner.buckets[at].successor:
        at = (at + 1) & interner.mask
    return &interner.buckets[at]


cdef Status reserve(Interner *interner, size_t more) noexcept nogil:
    """Makes room for `more` new keys, so that `intern` need not check."""
    # Each collision is a mispredicted branch, so a table that fits the cache is kept emptier.
    cdef size_t number, needed = 2 * (interner.count + more) + 8 * min(interner.count, <size_t>BLOCK)
    if interner.buckets != NULL and needed <= interner.mask + 1:
        return OK
    cdef int bits = max(bits_for(needed), 4)
    cdef uint64_t *keys = <uint64_t *>realloc(interner.keys, sizeof(uint64_t) << (bits - 1))
    if keys == NULL:
        return NO_MEMORY
    interner.keys = keys
    cdef Bucket *buckets = <Bucket *>calloc(<size_t>1 << bits, sizeof(Bucket))
    if buckets == NULL:
        return NO_MEMORY
    free(interner.buckets)
    interner.buckets = buckets
    interner.mask = (<size_t>1 << bits) - 1
    interner.shift = 64 - bits
    for number in range(interner.count):
        find_bucket(interner, keys[number])[0] = Bucket(keys[number], number + 1)
    return OK


cdef inline uint64_t intern_key(Interner *interner, uint64_t key) noexcept nogil:
    cdef Bucket *bucket = find_bucket(interner, key)
    if not bucket.successor:
        interner.keys[interner.count] = key
        interner.count += 1
        bucket[0] = Bucket(key, interner.count)
    return bucket.successor - 1


cdef Status intern_all(Interner *interner, const int64_t *keys, size_t n, int64_t *out) noexcept nogil:
    cdef size_t i
    if reserve(interner, n):
        return NO_MEMORY
    cdef Interner local = interner[0]  # stays in registers, where writes to `out` cannot reach it
    if local.count > BLOCK * 16:
        for i in range(n):
            fm_prefetch(<uintptr_t>&local.buckets[mix(keys[i]) >> local.shift])
    for i in range(n):
        out[i] = intern_key(&local, keys[i])
    interner.count = local.count
    return OK


cdef void free_interner(Interner *interner) noexcept nogil:
    free(interner.buckets)
    free(interner.keys)
    memset(interner, 0, sizeof(Interner))
