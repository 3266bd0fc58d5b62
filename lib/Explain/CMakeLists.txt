plumb_add_library(PlumbExplain
  Finding.cpp
  Remedies.cpp
  SizeSearch.cpp
  Trial.cpp
  LINK PlumbImport)
