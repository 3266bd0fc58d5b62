plumb_add_tool(plumb Commands.cpp CrashReport.cpp Reports.cpp plumb.cpp
  LINK PlumbCompiler)
# A definition for the whole target would not match the precompiled header.
set_source_files_properties(CrashReport.cpp plumb.cpp PROPERTIES
  COMPILE_DEFINITIONS PLUMB_VERSION="${PROJECT_VERSION}")
