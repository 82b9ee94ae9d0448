# The Arrow C data interface: takes ownership of exported arrays and lends their buffers to Python.

from cpython.pycapsule cimport PyCapsule_GetPointer

cdef struct ArrowSchema:
    const char *format
    const char *name
    const char *metadata
    int64_t flags
    int64_t n_children
    ArrowSchema **children
    ArrowSchema *dictionary
    void (*release)(ArrowSchema *) noexcept nogil
    void *private_data

cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void **buffers
    ArrowArray **children
    ArrowArray *dictionary
    void (*release)(ArrowArray *) noexcept nogil
    void *private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream *, ArrowSchema *) noexcept nogil
    int (*get_next)(ArrowArrayStream *, ArrowArray *) noexcept nogil
    const char *(*get_last_error)(ArrowArrayStream *) noexcept nogil
    void (*release)(ArrowArrayStream *) noexcept nogil
    void *private_data


@cython.final
@cython.internal
cdef class ArrowOwner:
    """Releases an array when the last view of its buffers is gone."""
    cdef ArrowArray array

    def __dealloc__(self):
        if self.array.release != NULL:
            self.array.release(&self.array)


@cython.final
@cython.internal
cdef class ArrowBuffer:
    cdef ArrowOwner owner
    cdef const void *data
    cdef Py_ssize_t size

    def __getbuffer__(self, Py_buffer *view, int flags):
        PyBuffer_FillInfo(view, self, <void *>self.data, self.size, True, flags)


@cython.final
cdef class ArrowChunk:
    """One exported array, as `arrow_chunks` gives it."""
    cdef ArrowOwner owner
    cdef const ArrowArray *array
    cdef readonly str format
    cdef readonly int64_t length, offset, null_count, n_buffers
    cdef readonly ArrowChunk dictionary

    def addresses(self):
        """Where the buffers lie, which tells whether two chunks share them."""
        return [<uintptr_t>self.array.buffers[index] for index in range(self.n_buffers)]

    def buffer(self, int64_t index, Py_ssize_t size):
        """The first `size` bytes of a buffer, or None if it is absent.

        The interface carries no sizes: they follow from the format, the length and the offset.
        """
        if not 0 <= index < self.n_buffers or size < 0:
            raise Unreadable("an Arrow array's buffers do not fit its type")
        if self.array.buffers[index] == NULL:
            return None
        cdef ArrowBuffer buffer = ArrowBuffer.__new__(ArrowBuffer)
        buffer.owner, buffer.data, buffer.size = self.owner, self.array.buffers[index], size
        return buffer


cdef ArrowChunk wrap_chunk(ArrowOwner owner, const ArrowSchema *schema, const ArrowArray *array):
    cdef ArrowChunk chunk = ArrowChunk.__new__(ArrowChunk)
    if array.length < 0 or array.offset < 0 or (schema.dictionary == NULL) != (array.dictionary == NULL):
        raise Unreadable("an Arrow array does not fit its schema")
    chunk.owner, chunk.array, chunk.format = owner, array, schema.format.decode()
    chunk.length, chunk.offset = array.length, array.offset
    chunk.null_count, chunk.n_buffers = array.null_count, array.n_buffers
    if schema.dictionary != NULL:
        chunk.dictionary = wrap_chunk(owner, schema.dictionary, array.dictionary)
    return chunk


cdef int check_stream(ArrowArrayStream *stream, int error) except -1:
    cdef const char *message
    if error:
        message = stream.get_last_error(stream)
        raise OSError(error, "" if message == NULL else message.decode(errors="replace"))
    return 0


def arrow_chunks(column):
    """The chunks of anything with `__arrow_c_array__` or `__arrow_c_stream__`."""
    cdef ArrowOwner owner
    cdef ArrowArray *exported
    cdef ArrowArrayStream *stream
    cdef ArrowSchema schema
    if hasattr(column, "__arrow_c_array__"):
        schema_capsule, capsule = column.__arrow_c_array__()
        exported = <ArrowArray *>PyCapsule_GetPointer(capsule, "arrow_array")
        if exported.release == NULL:
            raise Unreadable("the Arrow array has already been consumed")
        owner = ArrowOwner.__new__(ArrowOwner)
        owner.array = exported[0]
        exported.release = NULL  # the interface's way of moving ownership
        schema = (<ArrowSchema *>PyCapsule_GetPointer(schema_capsule, "arrow_schema"))[0]
        return [wrap_chunk(owner, &schema, &owner.array)]
    capsule = column.__arrow_c_stream__()
    stream = <ArrowArrayStream *>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    if stream.release == NULL:
        raise Unreadable("the Arrow stream has already been consumed")
    check_stream(stream, stream.get_schema(stream, &schema))
    chunks = []
    try:
        while True:
            owner = ArrowOwner.__new__(ArrowOwner)
            check_stream(stream, stream.get_next(stream, &owner.array))
            if owner.array.release == NULL:
                return chunks
            chunks.append(wrap_chunk(owner, &schema, &owner.array))
    finally:
        schema.release(&schema)
