plumb_add_library(PlumbExplain
  Checks.cpp
  Conditions.cpp
  Diagram.cpp
  Finding.cpp
  Flags.cpp
  Flops.cpp
  Picture.cpp
  Remedies.cpp
  ShapeRemedies.cpp
  SizeSearch.cpp
  Trial.cpp
  LINK PlumbImport)
