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
endforeach()

add_library(tfreplay_proto STATIC ${sources})
target_include_directories(tfreplay_proto SYSTEM PUBLIC ${generated})
target_compile_options(tfreplay_proto PRIVATE -w)
target_link_libraries(tfreplay_proto PUBLIC protobuf::libprotobuf)
