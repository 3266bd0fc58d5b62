plumb_add_library(PlumbTransforms
  ChannelsLast.cpp
  FoldScales.cpp
  HoistEpilogues.cpp
  IntegerProducts.cpp
  KeepQuantized.cpp
  Pipelines.cpp
  Rewriting.cpp
  ScaleWeights.cpp
  Simplify.cpp
  LINK PlumbDialect)
