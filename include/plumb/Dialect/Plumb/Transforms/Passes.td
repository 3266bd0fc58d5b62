// The passes on graphs of `plumb` ops.

#ifndef PLUMB_DIALECT_PLUMB_TRANSFORMS_PASSES_TD
#define PLUMB_DIALECT_PLUMB_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Plumb_GraphPass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::plumb::PlumbDialect"];
}

def Simplify : Plumb_GraphPass<"plumb-simplify"> {
  let summary = "Folds, merges and removes ops, and picks cheaper forms";
  let description = [{
    Besides folding and removing equal or unused ops:

    - Elementwise ops and transposes move ahead of a broadcast.
    - A transpose that moves only axes of extent 1 becomes a reshape.
    - `pow` by 0.5, 1, 2, 3, 4, -1 or -2 becomes roots, products and quotients.
    - A convolution takes over the zero `pad` of its input.
    - Slices of slices merge, and so do nested concats, without empty operands.
    - A gather of one known index becomes a slice.
    - A pool whose window is its whole input becomes a reduction.
    - Elementwise ops move ahead of the reshapes and transposes that part them
      from a matmul or a convolution, so that they can fuse into it.

    What a removed op required of open extents stays, as a `plumb.require`.
  }];
}

def KeepQuantized : Plumb_GraphPass<"plumb-keep-quantized"> {
  let summary = "Moves and multiplies quantised tensors as their codes";
  let description = [{
    - A `dequantize` moves past reshapes, transposes, slices, gathers,
      broadcasts and max pools, and a `quantize` ahead of a concat. Where the two
      then meet with one constant scale and zero point, they cancel.
    - A gather of packed elements gathers their bytes.
    - A matmul or a convolution of two dequantized tensors of integers becomes
      one of 8-bit operands, summed in `i32` and then scaled. So does one in
      `i32` whose operands are 8-bit integers less a zero point.

    The zero points leave the sum as `sum(x * w) - zx * sum(w - zw) - zw *
    sum(x)`. With constant weights the second term is constant, and the weights
    are made signed, which removes the third if they are symmetric. A
    convolution's input is padded with its zero point.

    A product stays in floats if its scales vary along the sum, or if the sum
    might overflow `i32`.
  }];
}

def FoldScales : Plumb_GraphPass<"plumb-fold-scales"> {
  let summary = "Folds constant scales into weights and into each other";
  let description = [{
    A chain of `mul`, `div`, `add` and `sub` by constants, one for each channel,
    becomes one `mul` and one `add`. After a convolution or a matmul with
    constant weights and no other use, the `mul` goes into the weights. That
    removes batch normalisation. The new weights are ordinary ops on constants,
    which are evaluated later.

    Folding changes where values round and overflow. So it is done only in `f32`
    and `f64`, and not for a literal that is NaN, beyond 2^20, or a divisor below
    2^-20.
  }];
}

def ScaleWeights : Plumb_GraphPass<"plumb-scale-weights"> {
  let summary = "Moves a computed scale from an input to smaller weights";
  let description = [{
    Where a channels-last `f32` convolution with a window of one reads an image
    that was scaled channel by channel, as by squeeze-and-excite, each run scales
    the weights instead, if they have at most half as many elements.
  }];
}

def ChannelsLast : Plumb_GraphPass<"plumb-channels-last"> {
  let summary = "Makes convolutions and pools channels-last";
  let description = [{
    One forward walk keeps each value in the order of axes that it was made in,
    and transposes it, once, only for an op that needs another. Elementwise ops,
    broadcasts, reductions, concats, pads, slices, resizes and gathers by a
    vector work in any order. So does a reshape whose merged axes are neighbours,
    and the model's own transposes only rename the order.

    Constants and broadcasts are transposed at their source. Where a flattened
    image meets constant weights in a matmul, the weights are reordered instead.
  }];
}

#endif // PLUMB_DIALECT_PLUMB_TRANSFORMS_PASSES_TD
