# One target for each folder. tools/check_layers.py holds which may use which.
function(folder_library name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(tfreplay_${name} STATIC ${sources})
  target_include_directories(tfreplay_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tfreplay_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY TFREPLAY_ARCHIVES tfreplay_${name})
endfunction()

# These need libc alone, since the hook and the worker link them.
folder_library(core)
set_source_files_properties(core/wide_hash.cc PROPERTIES COMPILE_OPTIONS -mavx2)
folder_library(base tfreplay_core Threads::Threads)
folder_library(ipc tfreplay_base)
folder_library(abi tfreplay_core ${CMAKE_DL_LIBS})


# Both share a process with a TensorFlow that brings its own C++ runtime, so theirs is private.
set(private_runtime -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,--gc-sections)

file(GLOB hook_sources CONFIGURE_DEPENDS hook/*.cc)
add_library(tfreplay_hook SHARED ${hook_sources})
target_link_libraries(tfreplay_hook PRIVATE tfreplay_ipc tfreplay_abi)
# It is always preloaded, so its thread-local variables need no lookup.
target_compile_options(tfreplay_hook PRIVATE -ftls-model=initial-exec)
target_link_options(tfreplay_hook PRIVATE ${private_runtime} -Wl,-z,defs -Wl,-z,nodelete
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hook/exports.map)
set_target_properties(tfreplay_hook PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TFREPLAY_LIBEXEC}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/hook/exports.map)

file(GLOB worker_sources CONFIGURE_DEPENDS worker/*.cc)
add_executable(tfreplay-worker ${worker_sources})
target_link_libraries(tfreplay-worker PRIVATE tfreplay_ipc tfreplay_abi)
target_link_options(tfreplay-worker PRIVATE ${private_runtime}
  -Wl,--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/worker/exports.list)
set_target_properties(tfreplay-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TFREPLAY_LIBEXEC}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/worker/exports.list)

add_custom_target(companions)
if(TFREPLAY_COMPANIONS)
  add_dependencies(companions tfreplay_hook tfreplay-worker)
endif()

folder_library(tensor tfreplay_base tfreplay_proto fmt::fmt PkgConfig::zip)
if(CMAKE_BUILD_TYPE STREQUAL "Races")
  # These choose their vector code as the program is loaded, before ThreadSanitizer has started.
  set_source_files_properties(core/tensor_summary.cc tensor/screen.cc PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread)
endif()
folder_library(graph tfreplay_tensor)
folder_library(calls tfreplay_graph)
folder_library(recording tfreplay_calls PkgConfig::zstd PkgConfig::xxhash ZLIB::ZLIB)
folder_library(model tfreplay_calls)
folder_library(serving tfreplay_recording tfreplay_model)
folder_library(runtime tfreplay_serving tfreplay_ipc)
folder_library(trace tfreplay_runtime PkgConfig::toml)
folder_library(record tfreplay_trace)
folder_library(replay tfreplay_runtime)
folder_library(measure tfreplay_replay tfreplay_trace)
folder_library(debug tfreplay_replay nlohmann_json::nlohmann_json PkgConfig::grpc PkgConfig::re2)
folder_library(compare tfreplay_replay)
folder_library(explain tfreplay_compare)
folder_library(report tfreplay_record tfreplay_measure tfreplay_debug tfreplay_explain nlohmann_json::nlohmann_json)

set(page ${PROJECT_BINARY_DIR}/generated/page_template.cc)
file(GLOB page_parts CONFIGURE_DEPENDS ../web/* ../third_party/uplot/*)
add_custom_command(
  OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${page}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  DEPENDS ${page_parts} ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  VERBATIM)
target_sources(tfreplay_report PRIVATE ${page})

# The library behind the headers in include/tfreplay, for a project that builds it as a subdirectory.
add_library(libtfreplay INTERFACE)
add_library(tfreplay::tfreplay ALIAS libtfreplay)
target_link_libraries(libtfreplay INTERFACE tfreplay_report)
target_sources(libtfreplay INTERFACE ${PROJECT_SOURCE_DIR}/cmake/companion_folder.cc)
target_compile_definitions(libtfreplay INTERFACE TFREPLAY_COMPANION_FOLDER="${TFREPLAY_LIBEXEC}")
add_dependencies(libtfreplay companions)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(tfreplay ${cli_sources})
target_link_libraries(tfreplay PRIVATE tfreplay_report CLI11::CLI11)
add_dependencies(tfreplay companions)
set_source_files_properties(cli/parser.cc PROPERTIES
  COMPILE_DEFINITIONS TFREPLAY_VERSION="${PROJECT_VERSION}")
# Code that runs once, over heavy headers: optimising it would only slow the build.
set_source_files_properties(cli/parser.cc report/json.cc report/bench_json.cc report/compare_json.cc report/replay_json.cc
  report/explain_json.cc report/batch_report.cc report/page.cc cli/bridge.cc
  trace/session_settings.cc PROPERTIES COMPILE_OPTIONS -O0)
