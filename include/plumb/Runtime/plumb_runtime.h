/* The C API of libplumb-runtime, which loads and runs compiled models.
 *
 * Any number of threads may use one model at once, until it is freed. */

#ifndef PLUMB_RUNTIME_PLUMB_RUNTIME_H
#define PLUMB_RUNTIME_PLUMB_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum PlumbStatus {
  PLUMB_OK = 0,
  /* The artifact or the data is at fault. */
  PLUMB_ERROR_INPUT = 1,
  /* The call is at fault. */
  PLUMB_ERROR_USAGE = 2,
  /* Plumb is at fault. */
  PLUMB_ERROR_INTERNAL = 70
} PlumbStatus;

typedef int32_t PlumbElementType;
enum {
  /* One byte that holds 0 or 1. */
  PLUMB_BOOL,
  PLUMB_I8,
  PLUMB_I16,
  PLUMB_I32,
  PLUMB_I64,
  PLUMB_U8,
  PLUMB_U16,
  PLUMB_U32,
  PLUMB_U64,
  PLUMB_F16,
  PLUMB_BF16,
  PLUMB_F32,
  PLUMB_F64,
  /* Each of these takes one byte. Those of 4 or 2 bits lie in its low bits,
   * and the other bits mean nothing. */
  PLUMB_F8E4M3FN,
  PLUMB_F8E4M3FNUZ,
  PLUMB_F8E5M2,
  PLUMB_F8E5M2FNUZ,
  PLUMB_F8E8M0FNU,
  PLUMB_F4E2M1FN,
  PLUMB_I4,
  PLUMB_U4,
  PLUMB_I2,
  PLUMB_U2
};

typedef struct PlumbModel PlumbModel;
typedef struct PlumbResults PlumbResults;

typedef struct PlumbTensorSpec {
  const char *name;
  PlumbElementType type;
  size_t rank;
  /* -1 for an open extent. */
  const int64_t *shape;
  /* The name of each open extent, which may be empty; null for a fixed one. */
  const char *const *symbols;
} PlumbTensorSpec;

typedef struct PlumbSignature {
  size_t numInputs;
  const PlumbTensorSpec *inputs;
  size_t numResults;
  const PlumbTensorSpec *results;
} PlumbSignature;

/* Dense, row-major, and aligned to its element size. */
typedef struct PlumbTensor {
  PlumbElementType type;
  size_t rank;
  const int64_t *shape;
  const void *data;
} PlumbTensor;

/* The caller's room for one result. It must not overlap an input. */
typedef struct PlumbResultBuffer {
  void *data;
  /* In bytes. */
  size_t capacity;
  /* Receives the extents, unless it is null. */
  int64_t *shape;
} PlumbResultBuffer;

/* Why this thread's latest failed call failed. Valid until its next failure. */
const char *plumb_last_error(void);

/* `threads` is how many share one run; 0 means every CPU that we may use.
 * Sets `*model` to null on failure. */
PlumbStatus plumb_model_load(const char *path, unsigned threads,
                             PlumbModel **model);

/* Accepts null. */
void plumb_model_free(PlumbModel *model);

/* Valid until the model is freed. */
const PlumbSignature *plumb_model_signature(const PlumbModel *model);

/* Takes inputs in the signature's order. Sets `*results` to null on failure. */
PlumbStatus plumb_model_run(const PlumbModel *model, const PlumbTensor *inputs,
                            size_t numInputs, PlumbResults **results);

/* Writes into the caller's buffers. Allocates nothing, once an earlier run on
 * this thread has needed as much working memory. */
PlumbStatus plumb_model_run_into(const PlumbModel *model,
                                 const PlumbTensor *inputs, size_t numInputs,
                                 const PlumbResultBuffer *results,
                                 size_t numResults);

/* Valid until `results` is freed. Null if there is no such result. */
const PlumbTensor *plumb_results_get(const PlumbResults *results, size_t index);

/* Accepts null. Results may outlive their model. */
void plumb_results_free(PlumbResults *results);

#ifdef __cplusplus
}
#endif

#endif /* PLUMB_RUNTIME_PLUMB_RUNTIME_H */
