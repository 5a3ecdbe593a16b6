# find_package(tfreplay) gives the target tfreplay::tfreplay, for executables.
if(TARGET tfreplay::tfreplay)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
get_filename_component(_tfreplay_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(tfreplay::tfreplay STATIC IMPORTED)
set_target_properties(tfreplay::tfreplay PROPERTIES
  IMPORTED_LOCATION "${_tfreplay_prefix}/lib/libtfreplay.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_tfreplay_prefix}/include"
  INTERFACE_COMPILE_FEATURES cxx_std_20
  INTERFACE_SOURCES "${CMAKE_CURRENT_LIST_DIR}/companion_folder.cc"
  INTERFACE_COMPILE_DEFINITIONS "TFREPLAY_COMPANION_FOLDER=\"${_tfreplay_prefix}/lib/tfreplay\""
  INTERFACE_LINK_LIBRARIES "fmt;zip;xxhash;tomlplusplus;Threads::Threads;${CMAKE_DL_LIBS}")
unset(_tfreplay_prefix)
