file(GLOB protos CONFIGURE_DEPENDS *.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

foreach(proto ${protos})
  get_filename_component(name ${proto} NAME_WE)
  add_custom_command(
    OUTPUT ${generated}/proto/${name}.pb.cc ${generated}/proto/${name}.pb.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} ${proto}
    DEPENDS ${proto}
    VERBATIM)
  list(APPEND sources ${generated}/proto/${name}.pb.cc)
  # One unit serves all, as in cmake/units.cmake. protoc gives each file the same two private names.
  string(APPEND headers "#include \"proto/${name}.pb.h\"\n")
  string(APPEND bodies "#define schemas ${name}_schemas
#define file_default_instances ${name}_default_instances
#include \"proto/${name}.pb.cc\"
#undef schemas
#undef file_default_instances
")
endforeach()
file(CONFIGURE OUTPUT ${generated}/proto_unit.cc CONTENT "${headers}${bodies}")
set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)

add_library(tfreplay_proto STATIC ${generated}/proto_unit.cc ${sources})
target_include_directories(tfreplay_proto SYSTEM PUBLIC ${generated})
target_compile_options(tfreplay_proto PRIVATE -w)
target_link_libraries(tfreplay_proto PUBLIC protobuf::libprotobuf)
