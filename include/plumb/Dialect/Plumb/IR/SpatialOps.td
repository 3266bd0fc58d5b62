// Ops that read a neighbourhood of each position in an image or a signal.

#ifndef PLUMB_DIALECT_PLUMB_IR_SPATIALOPS_TD
#define PLUMB_DIALECT_PLUMB_IR_SPATIALOPS_TD

include "plumb/Dialect/Plumb/IR/PlumbBase.td"

class Plumb_WindowOp<string mnemonic> : Plumb_Op<mnemonic> {
  string windowRules = [{
    - (W1) The input has a batch axis, a channel axis and at least one spatial
      axis. Each spatial axis has a stride, a dilation and two pads.
    - (W2) Window sizes, strides and dilations are positive, and no pad is
      negative.
    - (W3) The window fits the padded input, unless that axis of the input is
      empty.
  }];
  dag windowArguments = (ins DenseI64ArrayAttr:$strides,
      DenseI64ArrayAttr:$dilations, Plumb_Extents:$low, Plumb_Extents:$high,
      UnitAttr:$channels_first);
  string windowFormat =
      "`strides` $strides `dilations` $dilations `low` $low `high` $high ";
}

def Plumb_ConvOp : Plumb_WindowOp<"conv"> {
  let summary = "Convolution, padded with zeros";
  let description = [{
    The input is `[N, spatial..., C]` and the weight `[window..., C / groups, M]`.
    With `channels_first` they are `[N, C, spatial...]` and
    `[M, C / groups, window...]`. The result has the input's layout. Products of
    8-bit integers are summed in `i32`, which is then the result's type.

    - (R1) The operands are numbers of one type, or 8-bit integers of any sign,
      and have one rank.
    - (R2) `groups` is positive and divides the output channels.
    - (R3) The input has the channels that the weight takes.}] # windowRules;
  let arguments = !con((ins Plumb_Tensor:$input, Plumb_Tensor:$weight),
                       windowArguments,
                       (ins DefaultValuedAttr<Plumb_Integer, "1">:$groups));
  let assemblyFormat = "operands " # windowFormat # signature;
}

def Plumb_PoolKind : Plumb_Enum<"PoolKind", "how a window is summarised", [
  I32EnumAttrCase<"Max", 0, "max">, I32EnumAttrCase<"Average", 1, "average">]>;

def Plumb_PoolOp : Plumb_WindowOp<"pool"> {
  let summary = "Maximum or average of each window";
  let description = [{
    The input is `[N, spatial..., C]`, or `[N, C, spatial...]` with
    `channels_first`. Padding never wins a maximum, and counts in an average's
    divisor only with `count_pads`. With `ceil_mode` a last window may hang over
    the padded input, if it starts before the high pad; the overhang never
    counts.

    - (R1) `max` takes numbers, and `average` floats.
    - (R2) `window` has a size for each spatial axis.}] # windowRules;
  let arguments = !con((ins Plumb_PoolKind:$kind, Plumb_Tensor:$input,
                            DenseI64ArrayAttr:$window),
                       windowArguments,
                       (ins UnitAttr:$ceil_mode, UnitAttr:$count_pads));
  let assemblyFormat =
      "$kind $input `window` $window " # windowFormat # signature;
}

def Plumb_Interpolation : Plumb_Enum<"Interpolation", "interpolation", [
  I32EnumAttrCase<"Floor", 0, "floor">, I32EnumAttrCase<"Ceil", 1, "ceil">,
  I32EnumAttrCase<"RoundDown", 2, "round_down">,
  I32EnumAttrCase<"RoundUp", 3, "round_up">,
  I32EnumAttrCase<"Linear", 4, "linear">,
  I32EnumAttrCase<"Cubic", 5, "cubic">]>;

def Plumb_Alignment : Plumb_Enum<"Alignment", "how two grids line up", [
  I32EnumAttrCase<"Asymmetric", 0, "asymmetric">,
  I32EnumAttrCase<"Corners", 1, "corners">,
  I32EnumAttrCase<"HalfPixel", 2, "half_pixel">,
  I32EnumAttrCase<"HalfPixelOrFirst", 3, "half_pixel_or_first">,
  I32EnumAttrCase<"HalfPixelSymmetric", 4, "half_pixel_symmetric">,
  I32EnumAttrCase<"HalfPixelUnshifted", 5, "half_pixel_unshifted">]>;

def Plumb_ResizeOp : Plumb_Op<"resize"> {
  let summary = "Resamples each axis to a new extent";
  let description = [{
    An axis of `n` elements becomes one of `m`, at the scale `s` that `scales`
    gives, or `m / n` where that is 0. An axis with `m = n` and a scale of 0 or 1
    is left alone. Result element `i` is read at this position, computed in
    `f32`:

    | alignment | position |
    |---|---|
    | `asymmetric` | `i / s` |
    | `corners` | `i * (n - 1) / (m - 1)`, or 0 if `m` is 1 |
    | `half_pixel` | `(i + 0.5) / s - 0.5` |
    | `half_pixel_or_first` | the same, or 0 if `m` is 1 |
    | `half_pixel_symmetric` | the same plus `n / 2 * (1 - m / (s * n))` |
    | `half_pixel_unshifted` | `(i + 0.5) / s` |

    `floor`, `ceil`, `round_down` and `round_up` take one element; the last two
    take the nearest, and differ at halves. `linear` blends two. `cubic` blends
    four, with Keys' kernel for `cubic_a`. Elements beyond an edge repeat it, or
    with `exclude_outside` are left out and the rest reweighted. With `coarse`,
    a blend's position is first rounded to a multiple of 1/1024.

    - (R1) Each axis has an extent and a scale, which is finite and not negative.
    - (R2) `linear` and `cubic` take floats.
    - (R3) An empty axis stays empty.
  }];
  let arguments = (ins Plumb_Interpolation:$interpolation,
      Plumb_Alignment:$alignment, Plumb_Tensor:$input, Plumb_Extents:$shape,
      DenseF32ArrayAttr:$scales, DefaultValuedAttr<F32Attr, "-0.75">:$cubic_a,
      UnitAttr:$exclude_outside, UnitAttr:$coarse);
  let assemblyFormat =
      "$interpolation $alignment $input `to` $shape `scales` $scales " #
      signature;
  let hasFolder = 1;
}

#endif // PLUMB_DIALECT_PLUMB_IR_SPATIALOPS_TD
