configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_package(GTest REQUIRED CONFIG)
add_subdirectory(Unit)
add_subdirectory(Runtime)
add_subdirectory(Fuzz EXCLUDE_FROM_ALL)
