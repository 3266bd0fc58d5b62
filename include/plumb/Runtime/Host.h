/* The contract between generated code and whatever hosts it.
 *
 * Generated code is position independent, holds no writable data and imports
 * no symbol: all that it needs from outside is in `PlumbHost`. Members are only
 * ever appended, so code built for an older version runs on a newer table. */

#ifndef PLUMB_RUNTIME_HOST_H
#define PLUMB_RUNTIME_HOST_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  PLUMB_HOST_VERSION = 3,
  /* The `slot` of `allocate` that asks for the run's working memory. */
  PLUMB_SLOT_ARENA = -1,
  /* The one that asks for a block which may be given back with `release`. */
  PLUMB_SLOT_HEAP = -2,
  /* Alignment, in bytes, of the weights and of all memory from the host. */
  PLUMB_BUFFER_ALIGNMENT = 64,
  PLUMB_SCRATCH_BYTES = 4 << 20
};

/* A dense row-major tensor, aligned to its element size. A boolean is one byte
 * that holds 0 or 1. The rank and element type are in the model's signature. */
typedef struct PlumbBuffer {
  void *data;
  int64_t *shape;
} PlumbBuffer;

/* Computes the tiles [begin, end) of one kernel. Disjoint ranges may run at the
 * same time, on any thread. Each call has `PLUMB_SCRATCH_BYTES` to itself.
 * Their first 8 must be 0, unless all of them are as another call of the same
 * `parallelFor` left them, which is faster. */
typedef void (*PlumbTask)(const void *arguments, int64_t begin, int64_t end,
                          void *scratch);

typedef struct PlumbHost PlumbHost;
struct PlumbHost {
  /* Gives a heap block, or, at most once each in a run, the arena or the
   * storage of result number `slot`. Never returns null for success, even for 0
   * bytes. After null, the entry point may name the node with `fail`, and then
   * returns nonzero. */
  void *(*allocate)(PlumbHost *host, int64_t slot, int64_t bytes);

  /* Runs `task` over the tiles [0, count) and returns when all are done.
   * `count` may be 0. A kernel too small to share has one tile. Neighbouring
   * tiles share data, so a thread should take a long contiguous range.
   * `launch` numbers the call in the artifact's list of launches. */
  void (*parallelFor)(PlumbHost *host, PlumbTask task, const void *arguments,
                      int64_t count, int64_t launch);

  /* Reports why the entry point is about to return nonzero. */
  void (*fail)(PlumbHost *host, const char *message);

  /* Takes back a heap block. The host reclaims any others after the run. */
  void (*release)(PlumbHost *host, void *memory);

  /* Since version 2. Gives new random bits, for a random op without a seed. */
  uint64_t (*entropy)(PlumbHost *host);

  /* Since version 3, and only for code whose kernels run on a device. Such code
   * names a tensor by its address on the host, wherever its elements are. Both
   * return 0 for success. */

  /* Runs the kernel of `launch` after those enqueued before it. `words` has the
   * number of workgroups, a bound on the kernel's indices, the address of each
   * buffer, the bytes of each, and the scalars. */
  int64_t (*enqueue)(PlumbHost *host, const uint64_t *words, int64_t launch);

  /* Makes tensors ready for the code's own use: first those that it will only
   * read, and then those that it may write. */
  int64_t (*access)(PlumbHost *host, void *const *tensors, int64_t reads,
                    int64_t writes);
};

/* The entry point, at offset 0 of the code. The caller has checked `inputs`
 * against the signature, and gives each result room for its shape. The code
 * fills in each result's shape and data; data that is not in the result's own
 * storage must be copied before the next run. Returns 0 for success. */
typedef int32_t (*PlumbEntry)(PlumbHost *host, const void *weights,
                              const PlumbBuffer *inputs, PlumbBuffer *results);

#ifdef __cplusplus
}
#endif

#endif /* PLUMB_RUNTIME_HOST_H */
