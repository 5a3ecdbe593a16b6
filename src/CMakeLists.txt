# One target for each folder. tools/check_layers.py holds which may use which.

# Sets `result` to the sources of a folder: its unit (see cmake/units.cmake), and the files named
# after ALONE, which need options of their own. The files named after UNOPTIMISED form a second
# unit. They run once, over heavy headers, so optimising them would only slow the build.
function(folder_sources result name)
  cmake_parse_arguments(PARSE_ARGV 2 folder "" "" "ALONE;UNOPTIMISED")
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.cc)
  list(TRANSFORM folder_ALONE PREPEND ${name}/)
  list(TRANSFORM folder_UNOPTIMISED PREPEND ${name}/)
  list(REMOVE_ITEM files ${folder_ALONE} ${folder_UNOPTIMISED} "")
  write_unit(units ${name} ${files})
  if(folder_UNOPTIMISED)
    write_unit(unit ${name}_unoptimised ${folder_UNOPTIMISED})
    set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS -O0)
    list(APPEND units ${unit})
  endif()
  set(${result} ${units} ${folder_ALONE} PARENT_SCOPE)
endfunction()

# Takes the libraries that the folder uses, and then what folder_sources takes.
function(folder_library name)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" "ALONE;UNOPTIMISED")
  folder_sources(sources ${name} ALONE ${folder_ALONE} UNOPTIMISED ${folder_UNOPTIMISED})
  add_library(tfreplay_${name} STATIC ${sources})
  target_include_directories(tfreplay_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tfreplay_${name} PUBLIC ${folder_UNPARSED_ARGUMENTS})
  set_property(GLOBAL APPEND PROPERTY TFREPLAY_ARCHIVES tfreplay_${name})
endfunction()

# These need libc alone, since the hook and the worker link them.
folder_library(core ALONE digest.cc wide_hash.cc tensor_summary.cc)
set_source_files_properties(core/wide_hash.cc PROPERTIES COMPILE_OPTIONS -mavx2)
folder_library(base tfreplay_core Threads::Threads)
folder_library(ipc tfreplay_base)
folder_library(abi tfreplay_core ${CMAKE_DL_LIBS})
# So that the hook and the worker carry only the parts of each unit that they use.
foreach(name core base ipc abi)
  target_compile_options(tfreplay_${name} PRIVATE -ffunction-sections -fdata-sections)
endforeach()

# Both share a process with a TensorFlow that brings its own C++ runtime, so theirs is private.
set(private_runtime -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,--gc-sections)

folder_sources(hook_sources hook)
add_library(tfreplay_hook SHARED ${hook_sources})
target_link_libraries(tfreplay_hook PRIVATE tfreplay_ipc tfreplay_abi)
# Its thread-local variables then need no lookup. They must stay few, since a Python process may load
# it late, when glibc has only 1 to 2 kB left for such variables.
target_compile_options(tfreplay_hook PRIVATE -ftls-model=initial-exec)
target_link_options(tfreplay_hook PRIVATE ${private_runtime} -Wl,-z,defs -Wl,-z,nodelete
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hook/exports.map)
set_target_properties(tfreplay_hook PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TFREPLAY_LIBEXEC}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/hook/exports.map)

# redirect.cc defines libc's own functions, which its neighbours call.
folder_sources(worker_sources worker ALONE redirect.cc)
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

folder_library(tensor tfreplay_base tfreplay_proto fmt::fmt PkgConfig::zip ALONE screen.cc)
if(CMAKE_BUILD_TYPE STREQUAL "Races")
  # These choose their vector code as the program is loaded, before ThreadSanitizer has started.
  set_source_files_properties(core/tensor_summary.cc tensor/screen.cc PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread)
endif()
folder_library(graph tfreplay_tensor)
folder_library(interchange tfreplay_tensor)
folder_library(calls tfreplay_graph)
folder_library(format tfreplay_calls PkgConfig::zstd PkgConfig::xxhash ZLIB::ZLIB)
folder_library(model tfreplay_calls)
folder_library(serving tfreplay_format tfreplay_model)
folder_library(source tfreplay_serving)
folder_library(tfdbg tfreplay_format nlohmann_json::nlohmann_json PkgConfig::grpc PkgConfig::re2)
folder_library(runtime tfreplay_calls tfreplay_ipc)
folder_library(session tfreplay_runtime tfreplay_format)
folder_library(trace tfreplay_session tomlplusplus::tomlplusplus UNOPTIMISED session_settings.cc settings_file.cc)
folder_library(record tfreplay_trace tfreplay_abi)
folder_library(replay tfreplay_trace tfreplay_source UNOPTIMISED stored_rules.cc)
folder_library(pairing tfreplay_replay)
folder_library(measure tfreplay_replay tfreplay_trace)
folder_library(watch tfreplay_replay tfreplay_tfdbg)
folder_library(compare tfreplay_pairing)
folder_library(explain tfreplay_compare)
folder_library(upgrade tfreplay_explain tfreplay_measure)
folder_library(converted tfreplay_explain tfreplay_measure tfreplay_interchange)
folder_library(report tfreplay_record tfreplay_watch tfreplay_upgrade tfreplay_converted
  nlohmann_json::nlohmann_json
  UNOPTIMISED batch_report.cc bench_json.cc compare_json.cc explain_json.cc page.cc replay_json.cc
  doctor_json.cc inspection_json.cc run_json.cc
  bench_text.cc compare_text.cc doctor_text.cc explain_text.cc junit.cc replay_text.cc
  check_report.cc converted_json.cc converted_text.cc impact_json.cc impact_text.cc rules_report.cc)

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

folder_sources(cli_sources cli UNOPTIMISED bridge.cc parser.cc)
add_executable(tfreplay ${cli_sources})
target_link_libraries(tfreplay PRIVATE tfreplay_report CLI11::CLI11)
add_dependencies(tfreplay companions)
target_compile_definitions(tfreplay PRIVATE TFREPLAY_VERSION="${PROJECT_VERSION}")
