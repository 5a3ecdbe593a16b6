# What `cmake --install` and the wheel hold. The programs find each other by this layout.
install(TARGETS tfreplay RUNTIME DESTINATION bin COMPONENT programs)
install(TARGETS tfreplay_hook tfreplay-worker
  LIBRARY DESTINATION lib/tfreplay COMPONENT programs
  RUNTIME DESTINATION lib/tfreplay COMPONENT programs)
if(SKBUILD)
  install(FILES python/tfreplay_launcher.py DESTINATION ${SKBUILD_PLATLIB_DIR} COMPONENT programs)
  return()
endif()

get_property(archives GLOBAL PROPERTY TFREPLAY_ARCHIVES)
list(REMOVE_ITEM archives tfreplay_report)
list(APPEND archives tfreplay_proto)
list(TRANSFORM archives REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE archive_files)
# Debian's pkg-config files leave out the last four.
set(private_libraries ${grpc_STATIC_LIBRARIES} protobuf re2 zstd upb cares address_sorting z)
list(REMOVE_DUPLICATES private_libraries)
list(REMOVE_ITEM private_libraries atomic rt dl m pthread)
list(TRANSFORM private_libraries PREPEND -l)

set(sealed ${PROJECT_BINARY_DIR}/lib/libtfreplay.a)
add_custom_command(
  OUTPUT ${sealed}
  COMMAND ${PROJECT_SOURCE_DIR}/cmake/seal.sh ${sealed} ${CMAKE_CXX_COMPILER} ${archive_files}
          -- ${private_libraries}
  DEPENDS ${archives} ${PROJECT_SOURCE_DIR}/cmake/seal.sh
  COMMENT "Sealing libtfreplay.a"
  VERBATIM)
add_custom_target(library ALL DEPENDS ${sealed})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(tfreplay-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${sealed} DESTINATION lib COMPONENT library)
install(DIRECTORY include/tfreplay DESTINATION include COMPONENT library)
install(FILES cmake/tfreplay-config.cmake cmake/companion_folder.cc
  ${PROJECT_BINARY_DIR}/tfreplay-config-version.cmake
  DESTINATION lib/cmake/tfreplay COMPONENT library)
